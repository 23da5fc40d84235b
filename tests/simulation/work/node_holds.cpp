#include "work.hpp"

namespace refit::simulation {
namespace {

using sim::node_holds;

class NodeHolds final : public Work {
 public:
  explicit NodeHolds(Scene& scene) : scene_(scene) {
    if (scene.random.chance(15)) ask_for(scene.some_node());
    // It can never be granted, and must hold nothing else up.
    if (scene.sickness != Sickness::None && scene.random.chance(30)) ask_for("missing");

    scene.offer("admin makes a NodeHold", 4, [this] { return ask_for(scene_.some_node()); });
    // It goes ahead of all other work, so the next leader spends the budget differently.
    scene.between_leaders.emplace_back([this] {
      if (scene_.stormy && scene_.random.chance(40)) ask_for(scene_.some_node());
    });
    scene.offer("admin deletes a NodeHold", 2, [this] {
      const std::string name = scene_.some(node_holds).key();
      scene_.remove(node_holds, name);
      return name;
    });
  }

  [[nodiscard]] Terms terms(const Holder& holder) const override {
    const auto urgent = [](const Object& hold) { return hold["spec"]["urgent"].boolean(); };
    return {.skips_policies = ever(scene_.past.since(node_holds, holder.name, 0), urgent)};
  }

  // Ready is a person's signal to pull the plug.
  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& change) const override {
    if (!change.kind->is(node_holds) || change.before.ready() || !change.after.ready()) return std::nullopt;
    const JsonView spec = change.after["spec"];
    return Use{.node = spec["nodeName"].string(),
               .holder_uid = std::string(change.after.uid()),
               .needs_drain = spec["mode"].text() == "Drain"};
  }

  [[nodiscard]] std::string reason_to_stay(const Holder& holder, const Object& /*node*/,
                                           bool has_used_hold) const override {
    return has_used_hold && scene_.world.get(node_holds, holder.name) ? "its NodeHold was still there" : "";
  }

  void check_reasons() override {
    for (const auto& [name, hold] : scene_.all(node_holds)) {
      const JsonView ready = hold.condition("Ready");
      const Object node = scene_.world.node(hold["spec"]["nodeName"].text());
      if (hold.ready() && (!node.cordoned() || !Record(node).lists(hold.uid()))) {
        scene_.violate(7, "a NodeHold is Ready without its node", name);
      } else if (ready["message"].text().empty() || ready["reason"].text() == "Pending") {
        scene_.violate(7, "a NodeHold waits without a reason", name);
      }
    }
  }

  // Each repair is done as soon as it can begin.
  void tend() override {
    for (const Object& hold : scene_.world.list(node_holds)) {
      const bool hopeless = !scene_.world.node(hold["spec"]["nodeName"].text());
      if (hold.ready() || (hopeless && scene_.sickness == Sickness::None))
        scene_.remove(node_holds, hold.key());
    }
  }

  [[nodiscard]] std::string unfinished() const override {
    for (const auto& [name, hold] : scene_.all(node_holds)) {
      if (scene_.world.node(hold["spec"]["nodeName"].text())) return "a NodeHold was never Ready: " + name;
    }
    return "";
  }

 private:
  std::string ask_for(const std::string& node) {
    if (node.empty()) return "";
    auto name = fmt::format("repair{}", ++made_);
    scene_.create(node_holds, {{"name", name}},
                  json::object{{"nodeName", node},
                               {"reason", "a repair"},
                               {"mode", scene_.random.one_of({"Drain", "Drain", "Cordon"})},
                               {"urgent", scene_.random.chance(25)}});
    if (scene_.random.chance(50))
      scene_.world.clock().schedule(scene_.random.between(1s, 4min),
                                    [this, name] { scene_.remove(node_holds, name); });
    return name;
  }

  Scene& scene_;
  int made_ = 0;
};

[[maybe_unused]] const bool node_holds_added = add_work<NodeHolds>("NodeHold");

}  // namespace
}  // namespace refit::simulation
