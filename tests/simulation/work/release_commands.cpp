#include "sim/command_agent.hpp"
#include "work.hpp"

namespace refit::simulation {
namespace {

constexpr std::string_view release_commands_run = "release commands run";

// They hold no node themselves, and keep one that others have held.
class ReleaseCommands final : public Work {
 public:
  explicit ReleaseCommands(Scene& scene) : scene_(scene) {
    scene.witness(release_commands_run, 0);
    scene.world.observe([this](const sim::Change& change) {
      if (change.kind->is(kube::nodes) && by_operator(change)) on_node(change);
    });
  }

  [[nodiscard]] Terms terms(const Holder& /*holder*/) const override { return {}; }
  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& /*change*/) const override { return {}; }
  [[nodiscard]] std::string reason_to_stay(const Holder& /*holder*/, const Object& /*node*/,
                                           bool /*has_used_hold*/) const override {
    return "";
  }

  void check_launch(const sim::Launch& launch, const sim::Fate& fate) override {
    const auto request = sim::CommandAgent::request_of(launch);
    if (!request || request->command.argvs() != std::vector<host::Argv>{{"burn-in"}}) return;
    scene_.witness(release_commands_run);
    if (fate.pull_error.empty() && fate.exit_code == 0 && fate.duration) passed_.emplace(launch.node());
  }

  void check_reasons() override {}

  void tend() override {
    for (const Object& node : scene_.world.list(kube::nodes)) {
      if (node.annotation(hold_annotation).contains("ReleaseCommandFailed"))
        scene_.patch(kube::nodes, node.key(), yaml("metadata: {annotations: {refit.dev/verdict: retry}}"));
    }
  }

  [[nodiscard]] std::string unfinished() const override {
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      if (scene_.sickness == Sickness::None && !node.annotation("refit.dev/release-commands").empty())
        return "a record of release commands is left: " + name;
    }
    return "";
  }

 private:
  void on_node(const sim::Change& change) {
    const Record before(change.before);
    if (!before.holders.empty()) passed_.erase(change.after.key());
    if (change.before.annotation("refit.dev/verdict") == "return") return;
    if (!before.open || !before.disturbed || !change.before.cordoned() || change.after.cordoned()) return;
    const auto asks = [&](const Object& policy) {
      return policy["spec"]["release"]["commands"] && selects(policy["spec"]["nodeSelector"], change.before);
    };
    const auto always_asks = [&](const auto& name) {
      return always(scene_.believable(maintenance_policies, name), asks);
    };
    if (!passed_.contains(change.after.key()) &&
        std::ranges::any_of(scene_.past.keys(maintenance_policies), always_asks))
      scene_.violate(4, "a node was released before its release commands had passed", change.after.key());
  }

  Scene& scene_;
  std::set<std::string> passed_;  // Since the last holder was done.
};

[[maybe_unused]] const bool release_commands_added = add_work<ReleaseCommands>("Release");

}  // namespace
}  // namespace refit::simulation
