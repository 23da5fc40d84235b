#include <algorithm>

#include "sim/controllers.hpp"

namespace refit::sim {
namespace {

// Its keys are the UIDs of deleted owners.
class GarbageCollector : public Controller {
 public:
  GarbageCollector(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch_everything([this](const Change& change) {
      if (!change.after) {
        deleted_.emplace(change.before.uid());
        mark(std::string(change.before.uid()));
      }
      if (change.before.has_same("metadata", change.after)) return;
      // A dependent can arrive after its owner has gone.
      for (const JsonView owner : change.after.metadata()["ownerReferences"].array()) {
        if (is_deleted(owner) && !change.after.terminating()) mark(owner["uid"].string());
      }
    });
  }

 private:
  [[nodiscard]] bool is_deleted(JsonView owner) const { return deleted_.contains(owner["uid"].text()); }

  void sync(const std::string& owner_uid) override {
    for (const auto& [kind, object] : store().dependents(owner_uid)) {
      if (std::ranges::all_of(object.metadata()["ownerReferences"].array(),
                              [this](JsonView owner) { return is_deleted(owner); })) {
        std::ignore = api().remove(*kind, object.key(), {}, "garbage-collector");
      }
    }
  }

  std::set<std::string, std::less<>> deleted_;
};

}  // namespace

std::unique_ptr<Controller> make_garbage_collector(ApiServer& api, const Timing& timing) {
  return std::make_unique<GarbageCollector>(api, timing);
}

}  // namespace refit::sim
