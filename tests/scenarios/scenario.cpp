#include "scenario.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fixtures.hpp"
#include "kinds/all/kinds.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "model/job.hpp"
#include "model/package_pod.hpp"
#include "model/pod.hpp"

namespace refit::scenarios {
namespace {

constexpr Text operator_name = "operator";

void append(std::string& list, Text item, Text separator = " ") {
  if (!list.empty()) list += separator;
  list += item;
}

std::vector<sim::Kind> defined_kinds() {
  std::vector<sim::Kind> kinds;
  for (const auto& file : std::filesystem::directory_iterator(REFIT_SOURCE_DIR "/deploy/crds")) {
    const auto text = read_file(file.path(), 1U << 20U);
    kinds.push_back(sim::kind_defined_by(parse_yaml(text.value()).value().front()));
  }
  return kinds;
}

std::string metadata_patch(Text map, Text key, std::optional<Text> value) {
  json::object patch;
  object_at(patch, {"metadata", map})[key] = value ? json::value(*value) : json::value();
  return to_text(patch);
}

}  // namespace

json::value mapping(Text inside) {
  auto documents = parse_yaml(fmt::format("{{{}}}", inside));
  if (!documents) invariant(false, fmt::format("{}: {}", inside, documents.error().message));
  return documents->front();
}

std::ptrdiff_t occurrences(Text text, Text part) {
  std::ptrdiff_t count = 0;
  for (auto at = text.find(part); at != Text::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

Cluster::Cluster(const sim::Timing& timing) : world(timing) {
  static const auto kinds = defined_kinds();
  settings.agent_protocol = "stages";  // Most stories are told pod by pod. See visits_test.cpp for the other.
  for (const auto& kind : kinds) world.api().store().define(kind);
  world.observe([this](const sim::Change& change) {
    if (change.kind->is(kube::nodes) && change.before && change.after) note_node(change);
    if ((change.kind->is(kube::pods) || change.kind->is(kube::jobs)) && change.writer == operator_name)
      note_pod(change);
  });
  world.behave([this](const sim::Launch& launch, sim::Fate& fate) { apply_quirks(launch, fate); });
  restart();
}

void Cluster::apply_quirks(const sim::Launch& launch, sim::Fate& fate) {
  if (sim::is_visit(launch.pod) && launch.attempt == 0) {
    const auto pod = model::Pod::from_json(launch.pod.view());
    for (const auto& part : pod.package->parts) {
      if (part.part->name == launch.name() && !part.validates() &&
          parts_told_.insert(part.part->visit + part.part->name).second)
        tell(launch.node(), fmt::format("{}:{}", part.label->package, name_of(part.label->stage)));
    }
  }
  for (const auto& [container, node, change] : quirks_) {
    if (launch.name() == container && (node.empty() || launch.node() == node)) change(fate);
  }
}

void Cluster::note_node(const sim::Change& change) {
  const auto& name = change.after.key();
  const auto boot = [](const sim::Object& node) { return node["status"]["nodeInfo"]["bootID"].text(); };
  if (boot(change.before) != boot(change.after)) tell(name, "reboot");
  if (change.before.cordoned() == change.after.cordoned() || change.writer != operator_name) return;
  tell(name, change.after.cordoned() ? "cordon" : "uncordon");
  if (!change.after.cordoned()) return;
  append(cordon_order, name);
  most_cordoned = std::max(most_cordoned, static_cast<int>(split(cordoned(), ' ').size()));
}

void Cluster::note_pod(const sim::Change& change) {
  const auto& pod = change.object();
  const auto step =
      model::StageLabel::parse(pod.annotation(api.package()) + pod.annotation(api.other().package()));
  const auto node =
      change.kind->is(kube::jobs) ? pod["spec"]["template"]["spec"]["nodeName"].text() : pod.node_name();
  const bool evicted =
      !pod.label("app").empty() && !change.before.terminating() && (!change.after || pod.terminating());
  if (evicted) tell(node, "evict:" + pod.label("app"));
  if (step && !change.before) tell(node, fmt::format("{}:{}", step->package, name_of(step->stage)));
  if (sim::is_visit(pod) && !change.before) {
    const auto made = change.kind->is(kube::jobs) ? model::Job::from_json(pod.view()).package
                                                  : model::Pod::from_json(pod.view()).package;
    std::string parts;
    for (const auto& part : made->parts) {
      append(parts, part.part->name);
      if (!part.validates() && is_interrupt(part.label->stage)) {
        EXPECT_TRUE(world.node(node).cordoned()) << pod.key();
      }
    }
    append(visits_[std::string(node)], "[" + parts + "]");
  }
  if (evicted || (step && !change.before && is_interrupt(step->stage))) {
    EXPECT_TRUE(world.node(node).cordoned()) << pod.key();
  }
}

void Cluster::tell(Text node, Text word) { append(stories_[std::string(node)], word); }

void Cluster::stop() { engine_.reset(); }

void Cluster::restart() {
  stop();
  connection = &world.connect(std::string(operator_name));
  engine_.emplace(*connection, world.clock(), settings, kinds::all(), dial);
}

void Cluster::settle() { EXPECT_TRUE(world.settle(2min, 2h)) << "the cluster never came to rest"; }

void Cluster::run_to(Text node, Text word) {
  const auto& told = stories_[std::string(node)];
  EXPECT_TRUE(world.run_until([&] { return told.contains(word); }, 1h)) << "no " << word << " in: " << told;
}

void Cluster::nodes(Text names, const sim::NodeOptions& options) {
  for (const auto name : split(names, ' ')) {
    sim::add_node(world, name, options);
    world.patch(kube::nodes, name, "status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}",
                sim::Part::Status);
  }
}

void Cluster::patch_node(Text name, Text patch) { world.patch(kube::nodes, name, to_text(mapping(patch))); }

void Cluster::label(Text node, Text key, std::optional<Text> value) {
  world.patch(kube::nodes, node, metadata_patch("labels", key, value));
}

void Cluster::annotate(Text node, Text key, std::optional<Text> value) {
  world.patch(kube::nodes, node, metadata_patch("annotations", key, value));
}

void Cluster::workload(const sim::Workload& workload) {
  sim::add_workload(world, workload);
  world.run_for(5s);
}

void Cluster::pod(Text name, Text node, Text metadata, Text spec) {
  auto object = mapping(fmt::format(R"(apiVersion: v1, kind: Pod, metadata: {{name: {0}, labels: {{app: {0}}},
      ownerReferences: [{{apiVersion: example.com/v1, kind: App, name: {0}, uid: {0}, controller: true}}]}},
      spec: {{nodeName: {1}, containers: [{{name: {0}, image: app}}]}})",
                                    name, node));
  apply_merge_patch(object, mapping(fmt::format("metadata: {{{}}}, spec: {{{}}}", metadata, spec)));
  world.apply(to_text(object));
  world.run_for(5s);
}

void Cluster::guarded_pod(Text name, Text node) {
  world.apply(fmt::format(R"({{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {0}}},
      spec: {{minAvailable: 1, selector: {{matchLabels: {{app: {0}}}}}}}}})",
                          name));
  pod(name, node);
}

void Cluster::free_pod(Text name) {
  world.remove(kube::disruption_budgets, sim::object_key("default", name));
}

void Cluster::create(const kube::Resource& resource, Text kind, Text name, const json::value& spec) {
  world.apply(to_text(json::object{{"apiVersion", fmt::format("{}/{}", resource.group, resource.version)},
                                   {"kind", kind},
                                   {"metadata", json::object{{"name", name}}},
                                   {"spec", spec}}));
}

json::value Cluster::skyhook_spec(Text spec, Text name) const {
  auto value = mapping(spec);
  if (!JsonView(value)["packages"]) return value;
  for (auto& package : value.at("packages").as_object()) {
    if (package.value().is_null() || world.get(rollouts, name)["spec"]["packages"][package.key()]) continue;
    package.value().as_object().emplace("image", "example.com/" + std::string(package.key()));
    package.value().as_object().emplace("version", "1.0.0");
  }
  return value;
}

void Cluster::skyhook(Text spec, Text name) { create(rollouts, api.kind, name, skyhook_spec(spec, name)); }

void Cluster::rebooting(Text more_spec, Text name) {
  skyhook(fmt::format("packages: {{{}: {{interrupt: {{type: reboot}}}}}}, {}", name, more_spec), name);
}

void Cluster::edit(Text spec, Text name) {
  world.patch(rollouts, name, to_text(json::object{{"spec", skyhook_spec(spec, name)}}));
}

void Cluster::control(Text which, bool on, Text name) {
  const auto key = fmt::format("{}/{}", api.group, which);
  world.patch(rollouts, name, metadata_patch("annotations", key, on ? "true" : std::optional<Text>()));
}

void Cluster::deployment_policy(Text spec) {
  create(rollout_policies, "DeploymentPolicy", "steps", mapping(spec));
}

void Cluster::policy(Text spec, Text name) {
  create(sim::maintenance_policies, "MaintenancePolicy", name, mapping(spec));
  world.run_for(1s);
}

void Cluster::node_hold(Text name, Text spec) { create(sim::node_holds, "NodeHold", name, mapping(spec)); }

void Cluster::behave(Text container, Text node, std::function<void(sim::Fate&)> change) {
  quirks_.push_back({std::string(container), std::string(node), std::move(change)});
}

void Cluster::mend_and_retry() {
  mend();
  for (const auto& job : world.list(kube::jobs)) {
    if (job.condition("Failed")) world.remove(kube::jobs, job.key());
  }
}

void Cluster::fail(Text container, Text node) {
  behave(container, node, [](sim::Fate& fate) {
    fate.exit_code = 1;
    fate.message = "step tune.sh exited 3\nno such disk";
  });
}

void Cluster::slow(Text container, Duration duration, Text node) {
  behave(container, node, [duration](sim::Fate& fate) { fate.duration = duration; });
}

std::string Cluster::story(Text node) { return std::exchange(stories_[std::string(node)], {}); }

std::string Cluster::visits(Text node) { return std::exchange(visits_[std::string(node)], {}); }

void Cluster::forget_stories() {
  stories_.clear();
  cordon_order.clear();
  most_cordoned = 0;
}

std::string Cluster::cordoned() const {
  std::string names;
  for (const auto& node : world.list(kube::nodes)) {
    if (node.cordoned()) append(names, node.name());
  }
  return names;
}

std::string Cluster::reboots() const {
  std::string counts;
  for (const auto& node : world.list(kube::nodes)) append(counts, std::to_string(world.reboots(node.name())));
  return counts;
}

std::string Cluster::statuses(Text name) const {
  std::string all;
  for (const auto& node : world.list(kube::nodes)) {
    const auto word = node.label(api.node_status(name));
    append(all, word.empty() ? "-" : word);
  }
  return all;
}

std::string Cluster::entries(Text node, Text name) const {
  const auto text = world.node(node).annotation(api.node_state(name));
  std::string all;
  for (const auto& [key, entry] : packages::parse_node_state(text).value_or(packages::NodeState{})) {
    append(all, fmt::format("{} {}/{}", key, name_of(entry.stage), name_of(entry.state)), ", ");
  }
  return all;
}

JsonView Cluster::status(Text name) const { return world.get(rollouts, name)["status"]; }

std::string Cluster::condition(Text type, Text name) const { return condition(rollouts, name, type); }

std::string Cluster::condition(const kube::Resource& resource, Text name, Text type) const {
  const auto found = world.get(resource, name).condition(type);
  if (!found) return "absent";
  return fmt::format("{} {}: {}", found["status"].text(), found["reason"].text(), found["message"].text());
}

std::string Cluster::events(Text reason) const {
  std::string lines;
  for (const auto& event : world.list(kube::events)) {
    if (event["reason"].text() != reason) continue;
    const auto subject = event["involvedObject"];
    lines += fmt::format("{} {}/{}: {}\n", event["type"].text(), subject["kind"].text(),
                         subject["name"].text(), event["message"].text());
  }
  return lines;
}

std::vector<sim::Object> Cluster::step_pods() const {
  auto pods = world.list(kube::pods, settings.ns);
  std::erase_if(pods, [](const sim::Object& pod) {
    return pod.finished() && pod.controller()["kind"].text() == "Job";
  });
  return pods;
}

sim::Object Cluster::step_pod() {
  EXPECT_TRUE(world.run_until([&] { return !step_pods().empty(); }, 1min));
  return step_pods().at(0);
}

std::vector<std::string> Cluster::env_of(Text container, Text variable, Text node) {
  std::vector<std::string> values;
  for (const auto& launch : world.kubelets().launches()) {
    if (launch.name() == container && (node.empty() || launch.node() == node)) {
      values.emplace_back(launch.env(variable));
    }
  }
  return values;
}

std::int64_t Cluster::gauge(Text name, Text label_values) const {
  std::optional<std::int64_t> sum;
  for (const auto& family : metrics().gauges) {
    for (const auto& sample : family.samples) {
      const auto has = [&](Text value) {
        return value.empty() ||
               std::ranges::any_of(sample.labels, [&](const auto& label) { return label.second == value; });
      };
      if (family.name == name && std::ranges::all_of(split(label_values, ' '), has)) {
        sum = sum.value_or(0) + sample.value;
      }
    }
  }
  return sum.value_or(-1);
}

}  // namespace refit::scenarios
