// run and node reboot: each makes an Operation of one command, attends it, and deletes it.

#include <charconv>
#include <set>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/operations/answers.hpp"
#include "cli/commands/operations/reboot_words.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/unmatched.hpp"
#include "engine/kind.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view hostname_label = "kubernetes.io/hostname";
// After Ctrl-C, further signals are not heard, so a server that is away must not hold the plugin for ever.
constexpr Duration longest_winding_up = 30s;

// A group selects by labels alone. This one takes exactly the nodes that the admin is asked about.
Result<json::object> selector_for(Context& context, const std::vector<model::Node>& nodes) {
  std::set<std::string> hostnames;
  for (const auto& node : nodes) hostnames.emplace(model::value_of(node.labels, hostname_label));
  const auto all = TRY(read_nodes(context));
  for (const auto& node : all) {
    const std::string hostname(model::value_of(node.labels, hostname_label));
    const bool chosen = std::ranges::binary_search(nodes, node.name, {}, &model::Node::name);
    if (chosen ? hostname.empty() : hostnames.contains(hostname) && !hostname.empty())
      return invalid(R"(node "{}" needs a label {} that no other node has)", node.name, hostname_label);
  }
  json::object requirement{{"key", hostname_label},
                           {"operator", "In"},
                           {"values", json::array(hostnames.begin(), hostnames.end())}};
  json::object selector;
  selector["matchExpressions"].emplace_array().push_back(std::move(requirement));
  return selector;
}

Result<operations::GroupSpec> group_for(Context& context, host::Command command,
                                        operations::Disruption usual) {
  const Invocation& given = context.given();
  const auto disruption =
      model::parse_enum<operations::Disruption>(given.value("disruption", model::name_of(usual)));
  if (!disruption)
    return invalid(R"(--disruption "{}": give None, Cordon or Drain)", given.value("disruption"));
  const bool holds = *disruption != operations::Disruption::None;
  operations::GroupSpec spec{.disruption = *disruption, .continue_on_failure = !holds};
  const std::string parallel = given.value("parallel", holds ? "1" : "10");
  const auto [end, error] =
      std::from_chars(parallel.data(), parallel.data() + parallel.size(), spec.most_active);
  if (error != std::errc() || end != parallel.data() + parallel.size() || spec.most_active < 1)
    return invalid(R"(--parallel "{}": give a number of nodes, 1 or more)", parallel);
  if (const auto limit = TRY(context.duration("timeout")))
    command.timeout_seconds = std::chrono::ceil<std::chrono::seconds>(*limit).count();
  const json::value written = command.to_json();
  spec.commands.push_back(TRY(host::Command::from_json(written)));
  return spec;
}

json::object manifest_for(const operations::GroupSpec& group, json::object selector) {
  json::object spec = group.to_json();
  spec["nodeSelector"] = std::move(selector);
  json::object manifest{{"apiVersion", fmt::format("{}/{}", model::own::group, model::own::version)},
                        {"kind", operations::Operation::kind}};
  object_at(manifest, {"metadata"})["generateName"] = "run-";
  object_at(manifest, {"metadata", "annotations"})[model::own::keep_pods] = "true";
  object_at(manifest, {"spec", "custom"})["workflow"].emplace_array().push_back(
      json::object{{"metadata", json::object{{"name", "run"}}}, {"spec", std::move(spec)}});
  return manifest;
}

// `deed` is the start of a sentence, which goes on with the nodes.
Result<> carry_out(Context& context, const operations::GroupSpec& group, std::string_view deed) {
  const auto nodes = TRY(chosen_nodes(context));
  auto manifest = manifest_for(group, TRY(selector_for(context, nodes)));
  if (!context.prints_text() && (!context.given().has("confirm") || context.dry_run()))
    return invalid("with -o json or -o yaml, pass --confirm and not --dry-run");
  std::vector<std::string> names;
  std::ranges::transform(nodes, std::back_inserter(names), &model::Node::name);
  warn_of_idle_stops(context);
  context.tell(fmt::format("{} {} ({}), with disruption {}", deed, counted(nodes.size(), "node"),
                           some_of(names, 5), model::name_of(group.disruption)));
  if (!TRY(context.go_ahead())) return {};

  Cluster* cluster = TRY(context.cluster());
  if (const auto user = group.disruption == operations::Disruption::None ? "" : cluster->user_name();
      !user.empty())
    object_at(manifest, {"metadata", "annotations"})[model::own::requested_by] = user;
  bool stopped = false;
  // From before the Operation exists until it is gone: a terminal that closes sends more than one signal.
  const auto interrupt = context.backend().on_interrupt([&] {
    stopped = true;
    cluster->give_up_after(longest_winding_up);
  });
  const auto operation = operations::Operation::from_json(TRY(about(
      "cannot create the Operation",
      cluster->call(kube::create(engine::resource_of<operations::Operation>.collection_path(), manifest)))));
  Answers answers(context, *cluster, operation.name, group, names, stopped);
  const auto collected = answers.collect();
  if (const auto& reason = answers.reason_to_keep(); context.given().has("keep") || !reason.empty()) {
    context.tell(fmt::format("Operation {0} is kept{1}{2}. See: kubectl refit operation status {0}",
                             operation.name, reason.empty() ? "" : ", and ", reason));
    return collected;
  }
  const auto removed = cluster->call(
      kube::remove(engine::resource_of<operations::Operation>.path("", operation.name), operation.uid));
  if (removed || removed.error().kind == ErrorKind::NotFound) return collected;
  return fail(removed.error().kind,
              R"(cannot delete Operation "{0}", so it may go on: {1}. Run: kubectl delete operation {0})",
              operation.name, removed.error().message);
}

}  // namespace

Result<> run_on_hosts(Context& context) {
  const auto& program = context.given().program;
  if (program.empty() || program.front().empty())
    return invalid("give the command after --, as in: kubectl refit run --all -- uname -r");
  if (reboots_host(program)) {
    return invalid(
        "a command that reboots its node is killed before it can answer, and so counts as failed; to reboot, "
        "choose the nodes in the same way with: kubectl refit node reboot");
  }
  return carry_out(context, TRY(group_for(context, {host::Exec{program}}, operations::Disruption::None)),
                   fmt::format("Running {} as root on", to_text(to_json(program))));
}

Result<> run_node_reboot(Context& context) {
  const std::string disruption = context.given().value("disruption", "Drain");
  if (disruption != "Cordon" && disruption != "Drain")
    return invalid(R"(--disruption "{}": a reboot needs Cordon or Drain)", disruption);
  return carry_out(context, TRY(group_for(context, {host::Reboot{}}, operations::Disruption::Drain)),
                   "Rebooting");
}

}  // namespace refit::cli
