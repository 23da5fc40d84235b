#include "cli/commands/skyhooks/summary.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/unmatched.hpp"
#include "kinds/packages/rollout.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view no_version = "none";
constexpr std::string_view unknown_version = "unknown";

struct Spec {
  packages::Skyhook skyhook;
  packages::LiveConfigs configs;
};

std::optional<Spec> read_spec(Context& context, const std::string& name) {
  auto skyhook = read_skyhook(context, name);
  if (!skyhook) {
    context.warn(skyhook.error().message +
                 "; counting the nodes' own entries, so a rollout may look further on than it is");
    return std::nullopt;
  }
  warn_unless_a_node_matches(context, skyhook->api->kind, skyhook->name, skyhook->spec.node_selector);
  packages::LiveConfigs configs = packages::configs_of_spec(skyhook->spec);
  return Spec{std::move(*skyhook), std::move(configs)};
}

// Those that may be listed. Any other is still found if a node has its state.
std::set<std::string> listed_skyhooks(Context& context) {
  const auto cluster = context.cluster();
  if (!cluster) return {};
  std::set<std::string> names;
  for (const auto* api : model::apis) {
    const auto objects = (*cluster)->list({packages::objects_of(*api)});
    if (!objects) continue;
    for (const JsonView object : *objects) {
      if (const auto skyhook = packages::Skyhook::from_json(object); !skyhook.superseded())
        names.insert(skyhook.name);
    }
  }
  return names;
}

std::vector<PackageSummary> packages_of_spec(const Spec& spec, packages::NodeState state,
                                             packages::PackageRecord record) {
  const packages::Progress progress(spec.skyhook, spec.configs, std::move(state), std::move(record));
  std::vector<PackageSummary> summaries;
  for (const auto& [name, package] : spec.skyhook.spec.packages) {
    const bool leaving = spec.skyhook.uninstalls(package);
    if (const packages::Entry* entry = progress.entry(package)) {
      summaries.push_back({*entry, true, !leaving && progress.installed(package)});
    } else if (!leaving) {
      summaries.push_back({{name, package.version, package.image}});
    }
  }
  return summaries;
}

std::vector<PackageSummary> packages_of_entries(const packages::NodeState& state) {
  std::vector<PackageSummary> summaries;
  for (const auto& [key, entry] : state) {
    const bool final_stage =
        entry.stage == model::Stage::Config || entry.stage == model::Stage::PostInterrupt;
    summaries.push_back({entry, true, final_stage && entry.state == model::State::Complete});
  }
  std::ranges::stable_sort(summaries, {},
                           [](const PackageSummary& each) -> const auto& { return each.entry.name; });
  return summaries;
}

model::Status status_of_packages(const std::vector<PackageSummary>& packages) {
  const auto erroring = [](const PackageSummary& each) { return each.entry.state == model::State::Erroring; };
  if (std::ranges::any_of(packages, erroring)) return model::Status::Erroring;
  if (std::ranges::all_of(packages, &PackageSummary::complete)) return model::Status::Complete;
  return std::ranges::any_of(packages, &PackageSummary::started) ? model::Status::InProgress
                                                                 : model::Status::Unknown;
}

std::set<std::string> skyhooks_on(const model::Node& node, const model::Hold& hold) {
  std::set<std::string> names;
  for (const auto* api : model::apis) {
    for (const std::string& prefix : {api->node_state(""), api->cordon("")}) {
      for (const auto& [key, value] : node.annotations) {
        if (key.starts_with(prefix)) names.insert(key.substr(prefix.size()));
      }
    }
  }
  for (const model::Holder& holder : hold.holders) {
    if (packages::is_skyhook(holder)) names.insert(holder.id.name);
  }
  return names;
}

std::string explanation(std::string_view skyhook, const packages::PackageRecord& record,
                        const model::Hold& hold) {
  std::string text(trim(record.message));
  const auto add = [&](std::string_view line) {
    if (!text.contains(line)) text.append(text.empty() ? "" : "\n").append(line);
  };
  const auto own = std::ranges::find_if(
      hold.holders, [&](const auto& each) { return packages::is_skyhook(each) && each.id.name == skyhook; });
  if (own != hold.holders.end()) {
    const auto turn = std::ranges::find(hold.holders, false, &model::Holder::done);
    if (turn < own && !own->done) add(fmt::format("{} has the turn on this node", turn->id.text()));
    if (hold.waiting) add(trim(hold.waiting->cause));
  }
  return printable(text);
}

Summary summarise_one(Context& context, const model::Node& node, const model::Hold& hold,
                      const std::string& name, const std::optional<Spec>& spec) {
  const std::optional<packages::NodeState> state = readable_state(context, node, name);
  const auto record = packages::PackageRecord::of(node.annotations, name);
  const packages::NodeState entries = state.value_or(packages::NodeState());
  Summary summary{.node = node.name,
                  .skyhook = name,
                  .packages = spec ? packages_of_spec(*spec, entries, record) : packages_of_entries(entries),
                  .malformed = !state,
                  .cordoned = node.unschedulable,
                  .runtime_required_cordon =
                      model::api_with(node.annotations, &model::Api::runtime_required_cordon) != nullptr,
                  .message = explanation(name, record, hold)};
  if (state && (spec || !entries.empty())) summary.status = status_of_packages(summary.packages);
  // The work on a node ends with its release, as `rollout status` counts it.
  const bool held = std::ranges::any_of(
      hold.holders, [&](const auto& each) { return packages::is_skyhook(each) && each.id.name == name; });
  if (held && summary.status == model::Status::Complete) summary.status = model::Status::InProgress;
  for (PackageSummary& package : summary.packages) {
    package.versions = Versions::of(package.entry.name, spec ? &spec->skyhook : nullptr, entries, record);
    if (!state) package.versions.installed = unknown_version;
  }
  return summary;
}

}  // namespace

Versions Versions::of(std::string_view package, const packages::Skyhook* skyhook,
                      const packages::NodeState& state, const packages::PackageRecord& record) {
  using enum packages::InstalledVersion::Kind;
  const auto [kind, version] = packages::installed_version(state, record, package);
  Versions versions{kind == Known ? version : std::string(kind == None ? no_version : unknown_version),
                    std::string(skyhook != nullptr ? no_version : unknown_version)};
  if (skyhook == nullptr) return versions;
  if (const auto wanted = package_in(*skyhook, package); wanted && !skyhook->uninstalls(**wanted))
    versions.wanted = (*wanted)->version;
  return versions;
}

void Versions::add_to(json::object& object) const {
  object["installedVersion"] = installed;
  object["wantedVersion"] = wanted;
}

std::int64_t Summary::complete() const {
  return std::ranges::count(packages, true, &PackageSummary::complete);
}

std::int64_t Summary::restarts() const {
  std::int64_t total = 0;
  for (const PackageSummary& package : packages) total += package.entry.restarts;
  return total;
}

std::optional<packages::NodeState> readable_state(Context& context, const model::Node& node,
                                                  std::string_view skyhook) {
  const std::string key = state_key_on(node, skyhook);
  auto state = packages::node_state_of(node.annotations, key);
  if (state) return std::move(*state);
  context.warn(fmt::format("node {}: annotation {} is malformed: {}", node.name, key, state.error().message));
  return std::nullopt;
}

std::vector<Summary> summarise(Context& context, const std::vector<model::Node>& nodes,
                               const std::string& only, Leavers leavers) {
  std::map<std::string, std::optional<Spec>> specs;
  for (const std::string& name : only.empty() ? listed_skyhooks(context) : std::set{only})
    specs.emplace(name, read_spec(context, name));
  std::map<std::string, std::vector<std::string>> left;
  std::vector<Summary> summaries;
  for (const model::Node& node : nodes) {
    const auto stored = model::Hold::of(node.annotations);
    if (!stored) context.warn(fmt::format("node {}: {}", node.name, stored.error().message));
    const model::Hold hold = stored.value_or(std::nullopt).value_or(model::Hold());
    const auto present = skyhooks_on(node, hold);
    for (const std::string& name : present) {
      if (only.empty() && !specs.contains(name)) specs.emplace(name, read_spec(context, name));
    }
    for (const auto& [name, spec] : specs) {
      const bool selected =
          spec ? spec->skyhook.spec.node_selector.matches(node.labels) : present.contains(name);
      if (!selected && !present.contains(name)) continue;
      if (!selected) left[name].push_back(node.name);
      if (selected || leavers == Leavers::Show)
        summaries.push_back(summarise_one(context, node, hold, name, spec));
    }
  }
  for (const auto& [name, names] : left) {
    context.tell(fmt::format(
        "{} no longer selects {}{}", specs.at(name)->skyhook.holder_id().text(), some_of(names, 5),
        leavers == Leavers::Show ? "" : "; for what is left there, run: kubectl refit node status NODE"));
  }
  warn_of_idle_stops(context);
  return summaries;
}

}  // namespace refit::cli
