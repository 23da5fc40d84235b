#include "base/sets.hpp"
#include "sim/command_agent.hpp"
#include "work.hpp"

namespace refit::simulation {
namespace {

constexpr std::string_view owner_label = "refit.dev/command-for";
constexpr std::string_view attempts_run = "attempts of Triggers run";
constexpr std::string_view people_called = "nodes that came to need a person";
constexpr std::string_view people_answered = "such nodes retried or returned at once";
constexpr std::string_view breakers_opened = "breakers opened";
constexpr std::string_view causes_back = "causes that came back after an attempt";

// One Trigger at a time, on a condition or on a file. Their names are never used twice.
class Triggers final : public Work {
 public:
  explicit Triggers(Scene& scene) : scene_(scene), asks_host_(scene.random.chance(40)) {
    for (const auto name : {attempts_run, people_called, people_answered, breakers_opened, causes_back,
                            std::string_view("Triggers made")})
      scene.witness(name, 0);
    const int weight = scene.random.chance(35) ? 1 : 0;
    if (weight > 0) make();
    if (weight > 0) answers_left_ = scene.random.between(0, 2);
    for (int spells = weight * scene.random.between(1, 3); spells > 0; --spells)
      scene.world.clock().schedule(scene.random.between(1s, 1min), [this] { flap(scene_.some_node(), 1); });
    scene.world.observe([this](const sim::Change& change) { on_change(change); });

    scene.offer("a cause flaps", 6 * weight,
                [this] { return flap(scene_.some_node(), scene_.random.between(1, 9)); });
    scene.offer("a monitor calls every node ill", 3 * weight, [this] {
      for (const Object& node : scene_.world.list(kube::nodes)) set_ill(node.key(), true);
      return name_;
    });
    scene.offer("admin pauses a Trigger", 2 * weight, [this] {
      scene_.patch(sim::triggers, name_, yaml("spec: {paused: true}"));
      scene_.mend_later(
          [this, name = name_] { scene_.patch(sim::triggers, name, yaml("spec: {paused: null}")); });
      return name_;
    });
    scene.offer("admin replaces a Trigger", 2 * weight, [this] {
      scene_.remove(sim::triggers, name_);
      return make();
    });
  }

  [[nodiscard]] Terms terms(const Holder& /*holder*/) const override { return {}; }

  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& change) const override {
    const auto made = made_.find(change.after.label(owner_label));
    if (!change.kind->is(kube::pods) || change.before || made == made_.end()) return std::nullopt;
    const JsonView container = change.after["spec"]["containers"].array().front();
    const auto request = host::CommandRequest::decode(container["args"].strings().back());
    return Use{.node = std::string(change.after.node_name()),
               .holder_uid = std::string(made->second.uid()),
               .needs_drain = request->command.argvs().front().front() != "nudge",
               .restarts = true};
  }

  [[nodiscard]] std::string reason_to_stay(const Holder& holder, const Object& node,
                                           bool has_used_hold) const override {
    if (!has_used_hold || !holder.disturbed) return "";
    if (!asks_host_ && is_ill(node) && !returned_.contains({holder.name, node.key()}))
      return "its cause still held";
    const auto phase = phase_on(node, holder.name);
    return phase.empty() || phase == "Quiet" || phase == "Returned" ? "" : "its repair was " + phase;
  }

  [[nodiscard]] bool hands_over(const Holder& holder, const Object& /*node*/) const override {
    const Object trigger = scene_.world.get(sim::triggers, holder.name);
    return !trigger || trigger.terminating();
  }

  void behave(const sim::Launch& launch, sim::Fate& fate) override {
    const bool has_file = with_file_.contains(scene_.world.node(launch.node()).uid());
    sim::answer_probe(launch, {has_file ? host::Sign::Present : host::Sign::Absent, "the host has it"}, fate);
  }

  void check_launch(const sim::Launch& launch, const sim::Fate& fate) override {
    const auto request = sim::CommandAgent::request_of(launch);
    const auto made = made_.find(launch.pod.label(owner_label));
    if (!request || made == made_.end() || !fate.pull_error.empty() || scene_.is_inherited(launch.pod))
      return;
    const std::string node(launch.node());
    const Key key(made->first, scene_.world.node(node).uid());
    if (!runs_[key].insert(request->task).second) return;
    scene_.witness(attempts_run);
    if (std::ssize(runs_[key]) > std::ssize(made->second["spec"]["attempts"].array()) * (1 + retries_[key]))
      scene_.violate(5, "a Trigger made more attempts than it has", launch.pod.key());
    if (scene_.random.chance(40)) return;
    // It helps, though perhaps not for long.
    const int changes = scene_.random.one_of({1, 1, 2, 4});
    if (changes > 1) scene_.witness(causes_back);
    scene_.world.clock().schedule(scene_.random.between(1s, 40s), [=, this] { flap(node, changes, false); });
  }

  void check_reasons() override {
    const Object trigger = scene_.world.get(sim::triggers, name_);
    if (!trigger) return;
    const auto told = trigger.condition("Ready")["message"].string();
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      if (Record(node).lists(trigger.uid()) && !told.contains("node " + name))
        scene_.violate(7, "a Trigger does not name a node that it holds", name);
      if (phase_on(node, name_) == "Spent" &&
          !trigger.condition("NeedsPerson")["message"].text().contains(name))
        scene_.violate(7, "a Trigger does not say that a node needs a person", name);
    }
  }

  void tend() override {
    const Object trigger = scene_.world.get(sim::triggers, name_);
    for (const Object& node : scene_.world.list(kube::nodes)) {
      const auto phase = phase_on(node, name_);
      if (trigger.condition("BreakerOpen") || phase == "Spent" || phase == "Returned")
        set_ill(node.key(), false);
    }
    answer("return");
    if (trigger.ready() && scene_.sickness == Sickness::None) scene_.remove(sim::triggers, name_);
  }

  [[nodiscard]] std::string unfinished() const override {
    const bool is_whole = scene_.sickness == Sickness::None;
    if (const auto& all = scene_.all(sim::triggers); is_whole && !all.empty())
      return "a Trigger has not come to rest: " + all.begin()->first;
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      if (is_whole && to_text(node.metadata()["annotations"].value()).contains("trigger.refit.dev"))
        return "a Trigger's record is left: " + name;
      if (name != sick_node && scene_.world.get(sim::triggers, name_) && is_ill(node))
        return "a node is still ill: " + name;
    }
    return "";
  }

 private:
  using Key = std::pair<std::string, std::string>;  // A Trigger, and a node or its UID.

  [[nodiscard]] static json::value record_on(const Object& node, const std::string& trigger) {
    return parse_json(node.annotation("trigger.refit.dev/" + trigger)).value_or(nullptr);
  }
  [[nodiscard]] static std::string phase_on(const Object& node, const std::string& trigger) {
    const auto record = record_on(node, trigger);
    return JsonView(record)["phase"].string();
  }
  [[nodiscard]] bool is_ill(const Object& node) const {
    return asks_host_ ? with_file_.contains(node.uid()) : node.condition("Ill")["status"].text() == "True";
  }

  std::string make() {
    auto& random = scene_.random;
    name_ = fmt::format("mend{}", made_.size() + 1);
    json::object spec{{"settle", random.one_of({"20s", "45s"})}};
    spec["when"] = yaml(asks_host_ ? "hostFile: /ill"
                                   : fmt::format("condition: {{type: Ill, status: 'True', for: {}}}",
                                                 random.one_of({"0s", "15s"})));
    for (int count = random.between(1, 3); count > 0; --count) {
      array_at(spec, "attempts")
          .push_back(yaml(random.one_of(
              {"{disruption: Cordon, commands: [{exec: {command: [nudge]}, timeoutSeconds: 60}]}",
               "commands: [{exec: {command: [reset], idempotent: true}, timeoutSeconds: 60}, {wait: "
               "{seconds: 5}}]",
               "commands: [{exec: {command: [reset]}, timeoutSeconds: 60}, {reboot: {}}]",
               "commands: [{reboot: {}}]"})));
    }
    if (!asks_host_ && random.chance(40)) spec["stopAbove"] = 2;
    if (random.chance(40)) spec["maxParallel"] = 2;
    scene_.create(sim::triggers, {{"name", name_}}, spec);
    made_[name_] = scene_.world.get(sim::triggers, name_);
    scene_.witness("Triggers made");
    return name_;
  }

  std::string flap(const std::string& node, int changes, bool ill = true) {
    if (ill && !scene_.stormy) return "";
    set_ill(node, ill);
    if (changes > 1)
      scene_.world.clock().schedule(scene_.random.between(1s, 50s),
                                    [=, this] { flap(node, changes - 1, !ill); });
    return node;
  }

  void set_ill(const std::string& name, bool ill) {
    const Object node = scene_.world.node(name);
    if (!node || name == sick_node || is_ill(node) == ill) return;
    if (!asks_host_) {
      scene_.world.api().edit(kube::nodes, name, "monitor", [&](json::object& content) {
        sim::set_condition(content, "Ill", ill ? "True" : "False", format_time(scene_.world.now()));
      });
      return;
    }
    scene_.tell(fmt::format("host: {} {} the file", name, ill ? "has" : "loses"));
    set_membership(with_file_, std::string(node.uid()), ill);
    // A simulated container's end is settled when it starts, so the next one brings the news.
    for (const Object& pod : scene_.world.pods_on(name)) {
      if (pod.label("refit.dev/probe") == "trigger") scene_.remove(kube::pods, pod.key());
    }
  }

  std::string answer(std::string_view verdict) {
    for (const Object& node : scene_.world.list(kube::nodes)) {
      if (phase_on(node, name_) != "Spent" || !node.annotation("refit.dev/verdict").empty()) continue;
      if (verdict == "retry") ++retries_[{name_, std::string(node.uid())}];
      if (verdict == "return") returned_.emplace(name_, node.key());
      scene_.patch(kube::nodes, node.key(),
                   yaml(fmt::format("metadata: {{annotations: {{refit.dev/verdict: {}}}}}", verdict)));
      return fmt::format("{} {}", verdict, node.key());
    }
    return "";
  }

  void on_change(const sim::Change& change) {
    if (change.kind->is(sim::triggers) && change.after.condition("BreakerOpen") &&
        !change.before.condition("BreakerOpen"))
      scene_.witness(breakers_opened);
    if (!change.kind->is(kube::nodes) || !by_operator(change)) return;
    for (const auto& [name, trigger] : made_) {
      const auto [before, after] = std::pair(phase_on(change.before, name), phase_on(change.after, name));
      if (after == "Spent" && before != after) call_person();
      if (after == "Running" && before != after) check_attempt(trigger, change.before, before);
    }
  }

  // Few nodes get so far while faults last, so the answer follows the call. The last is left for the end.
  void call_person() {
    scene_.witness(people_called);
    if (answers_left_-- <= 0) return;
    scene_.world.clock().schedule(scene_.random.between(1ms, 20s), [this] {
      if (!answer(scene_.random.one_of({"retry", "return"})).empty()) scene_.witness(people_answered);
    });
  }

  void check_attempt(const Object& trigger, const Object& node, std::string_view phase) {
    const auto is_paused = [](const Object& each) { return each["spec"]["paused"].boolean(); };
    if (always(scene_.believable(sim::triggers, trigger.key()), is_paused))
      scene_.violate(5, "a paused Trigger began an attempt", node.key());
    if (asks_host_) return;
    if (!is_ill(node) && (phase == "Noticed" || phase == "Settling"))
      scene_.violate(5, "an attempt began though the cause had cleared", node.key());
    const auto counts = [&](const Object& each) { return is_ill(each) && !Record(each).disturbed; };
    const auto others = std::ranges::count_if(scene_.past.keys(kube::nodes), [&](const auto& name) {
      return name != node.key() && always(scene_.believable(kube::nodes, name), counts);
    });
    const auto a_fifth = std::max<std::int64_t>(1, std::ssize(scene_.past.keys(kube::nodes)) / 5);
    if (others + (counts(node) ? 1 : 0) > trigger["spec"]["stopAbove"].integer(a_fifth))
      scene_.violate(1, "an attempt began while the breaker was open", node.key());
  }

  Scene& scene_;
  bool asks_host_;
  int answers_left_ = 0;
  std::string name_;
  std::map<std::string, Object, std::less<>> made_;
  std::set<std::string, std::less<>> with_file_;  // The UIDs of nodes.
  std::map<Key, std::set<std::string>> runs_;
  std::map<Key, std::int64_t> retries_;
  std::set<Key> returned_;
};

[[maybe_unused]] const bool triggers_added = add_work<Triggers>("Trigger");

}  // namespace
}  // namespace refit::simulation
