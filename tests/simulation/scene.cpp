#include "scene.hpp"

#include "base/yaml.hpp"
#include "record.hpp"

namespace refit::simulation {
namespace {

sim::Timing some_timing(Random& random) {
  return {.pod_report = random.chance(90) ? 1s : 0s,
          .reboot = random.one_of<Duration>({15s, 30s, 60s}),
          .reports_shutdown = random.chance(30)};
}

}  // namespace

Scene::Scene(std::uint64_t seed, bool tracing) : tracing(tracing), random(seed), world(some_timing(random)) {
  world.api().stop_logging();
  world.observe([this](const sim::Change& change) {
    if (change.kind->is(kube::events)) return;
    past.note(change, by_operator(change) ? arriving->version : change.version);
  });
}

void Scene::offer(std::string name, int weight, Act act) {
  count(name, 0);
  if (random.chance(60)) offers_.insert(offers_.end(), weight, {std::move(name), std::move(act)});
}

void Scene::perform_some_act() {
  if (!stormy || offers_.empty()) return;
  const auto& [name, act] = offers_[random.below(offers_.size())];
  const std::string subject = act();
  if (subject.empty()) return;
  count(name);
  tell(fmt::format("** {}: {}", name, subject));
}

void Scene::mend_later(Task mend, Duration longest) {
  mends_.push_back(std::move(mend));
  if (random.chance(25)) return;
  const Duration delay = random.between(100ms, random.chance(30) ? 10s : longest);
  world.clock().schedule(delay, [this, index = mends_.size() - 1] {
    if (const Task due = std::exchange(mends_[index], nullptr)) due();
  });
}

void Scene::mend_everything() {
  for (Task& mend : mends_) {
    if (const Task due = std::exchange(mend, nullptr)) due();
  }
}

std::string Scene::some_node() {
  std::vector<std::string> names;
  for (const auto& [name, node] : all(kube::nodes)) {
    if (name != sick_node) names.insert(names.end(), Record(node).takes_share ? 5 : 1, name);
  }
  return names.empty() ? "" : names[random.below(names.size())];
}

Object Scene::some(const kube::Resource& resource) {
  const auto& objects = all(resource);
  return objects.empty() ? Object() : std::next(objects.begin(), random.below(objects.size()))->second;
}

void Scene::patch(const kube::Resource& resource, std::string_view key, const json::value& changes,
                  sim::Part part) {
  if (!world.get(resource, key)) return;
  const auto patched = world.api().patch(world.api().store().kind(resource), key, changes,
                                         sim::PatchType::Merge, part, "admin");
  if (!patched) invariant(false, patched.error().message);
}

void Scene::remove(const kube::Resource& resource, std::string_view key) {
  if (world.get(resource, key)) world.remove(resource, key);
}

void Scene::create(const kube::Resource& resource, json::object metadata, json::value spec) {
  json::object content;
  content["metadata"] = std::move(metadata);
  content["spec"] = std::move(spec);
  const auto made = world.api().create(world.api().store().kind(resource), std::move(content), "admin");
  if (!made) invariant(false, made.error().message);
}

void Scene::label(std::string_view node, std::string_view key, const json::value& value) {
  json::object changes;
  object_at(changes, {"metadata", "labels"})[key] = value;
  patch(kube::nodes, node, changes);
}

bool Scene::is_inherited(const Object& pod) const {
  const auto is_there = [](const Object& /*node*/) { return true; };
  return !always(past.since(kube::nodes, pod.node_name(), origin_of(pod).sent), is_there);
}

const Past::State& Scene::origin_of(const Object& pod) const {
  const JsonView owner = pod.controller();
  if (owner["kind"].text() != "Job") return past.birth(kube::pods, pod.key(), pod.uid());
  return past.birth(kube::jobs, sim::object_key(pod.ns(), owner["name"].text()), owner["uid"].text());
}

void Scene::count(std::string_view name, std::int64_t amount) { outcome.faults[std::string(name)] += amount; }

void Scene::witness(std::string_view name, std::int64_t amount) {
  outcome.deeds[std::string(name)] += amount;
}

void Scene::tell(std::string_view text) {
  if (!tracing) return;
  const auto elapsed = world.clock().elapsed();
  fmt::print("{:3}:{:02}.{:03}  {}\n", elapsed / 1min, elapsed % 1min / 1s, (elapsed % 1s).count(), text);
}

void Scene::violate(int promise, std::string rule, std::string detail) {
  if (std::ranges::count(outcome.violations, rule, &Violation::rule) > 0) return;
  tell(fmt::format("!! PROMISE {} IS BROKEN: {}: {}", promise, rule, detail));
  outcome.violations.push_back({promise, std::move(rule), std::move(detail)});
}

json::value yaml(std::string_view text) { return parse_yaml(text).value().at(0); }

bool selects(JsonView selector, const Object& object) {
  return std::ranges::includes(object.labels(), selector["matchLabels"].string_map());
}

}  // namespace refit::simulation
