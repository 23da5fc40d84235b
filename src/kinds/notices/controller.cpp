// The policies' notices: it looks at how all work stands, as `status` does, and posts what is new.

#include "kinds/notices/story.hpp"

namespace refit::notices {
namespace {

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager) : manager_(manager) {
    manager.informers.on_change(manager.cluster.pods, [this](const auto& change) {
      if (change.object().command) requeue();
    });
  }

  void start() override { requeue(); }
  void count_node(const model::Node& /*node*/, bool /*standing_changed*/) override { requeue(); }

  // A look walks the fleet, so the larger that is, the rarer it is.
  void requeue() override {
    if (manager_.dial) look_in(1s + 10ms * std::ssize(manager_.cluster.nodes));
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& /*key*/,
                                              const gate::ReconcileInput&) override {
    return std::nullopt;
  }

 private:
  struct Audience {
    std::map<model::HolderId, Story> stories;
    planner::ByName<Outbox> outboxes;  // By Secret.
  };

  void look_in(Duration delay) {
    const auto due = manager_.clock.now() + delay;
    const auto has_notices = [](const model::MaintenancePolicy& each) { return !each.notices.empty(); };
    if ((timer_ && due_ <= due) ||
        (audiences_.empty() && !manager_.cluster.maintenance_policies.any(has_notices)))
      return;
    due_ = due;
    timer_ = manager_.clock.after(delay, [this] {
      timer_.reset();
      manager_.nodes.all_have_reported() ? look() : requeue();
    });
  }

  void look() {
    const auto& policies = manager_.cluster.maintenance_policies;
    std::erase_if(audiences_, [&](const auto& item) {
      return !policies.contains(item.first) || policies.get(item.first)->notices.empty();
    });
    const auto all = manager_.explain();
    for (const auto& [name, policy] : policies) {
      if (policy->notices.empty()) continue;
      const auto [audience, is_new] = audiences_.try_emplace(name);
      tell(*policy, audience->second, all, is_new);
    }
  }

  void tell(const model::MaintenancePolicy& policy, Audience& audience,
            const std::vector<engine::Explanation>& all, bool is_first_look) {
    std::erase_if(audience.outboxes, [&](const auto& item) {
      return std::ranges::count(policy.notices, item.first, &model::NoticeReceiver::secret) == 0;
    });
    std::map<model::HolderId, std::vector<const engine::Finding*>> findings;
    for (const auto& work : all) {
      auto& found = findings[work.id];
      audience.stories.try_emplace(work.id);
      for (const auto& finding : work.findings) {
        const auto* node = manager_.cluster.nodes.get(finding.node);
        if (node != nullptr && policy.node_selector.matches(node->labels)) found.push_back(&finding);
      }
    }
    std::erase_if(audience.stories, [&](const auto& item) {
      return !findings.contains(item.first) && !item.second.is_under_way();
    });
    const auto now = manager_.clock.now();
    const model::HolderId id{std::string(model::MaintenancePolicy::kind), policy.name, policy.uid};
    for (auto& [work, story] : audience.stories) {
      for (const auto& notice : story.follow(work, findings[work], now, is_first_look)) {
        for (const auto& receiver : policy.notices)
          audience.outboxes.try_emplace(receiver.secret, manager_, id).first->second.add(receiver, notice);
      }
      // Not all that changes an Operation's standing passes through the gate.
      if (story.is_under_way()) look_in(1min);
      if (const auto time = story.wake_at())
        look_in(std::max<Duration>(*time - now, 10ms * std::ssize(manager_.cluster.nodes)));
    }
  }

  engine::Manager& manager_;
  planner::ByName<Audience> audiences_;  // By policy.
  std::unique_ptr<kube::Call> timer_;
  Instant due_;
};

}  // namespace

engine::Kind kind() { return {engine::make<Controller>, {}, {}}; }

}  // namespace refit::notices
