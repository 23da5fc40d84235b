#include "sim/storage.hpp"

namespace refit::sim {
namespace {

// Its keys are the names of VolumeAttachments.
class Attacher : public Controller {
 public:
  Attacher(ApiServer& api, const Timing& timing, Driver driver)
      : Controller(api, timing), driver_(std::move(driver)) {
    watch(kube::attachments, [this](const Change& change) {
      if (!change.after || change.before.terminating() != change.after.terminating())
        calls_.erase(change.object().key());
      if (change.after && change.writer != writer) mark(change.after.key());
    });
  }

 private:
  static constexpr std::string_view writer = "attacher";
  static constexpr Duration pause_after_error = 20s;

  struct Call {
    Duration ends;
    std::string error;
  };

  void set_finalizers(const std::string& name, json::array finalizers) {
    const json::object patch{{"metadata", json::object{{"finalizers", std::move(finalizers)}}}};
    std::ignore =
        api().patch(store().kind(kube::attachments), name, patch, PatchType::Merge, Part::Main, writer);
  }

  void sync(const std::string& name) override {
    const Object attachment = store().get(kube::attachments, name);
    const bool detaches = attachment.terminating();
    if (!attachment || (!detaches && attachment["status"]["attached"].boolean())) return;
    const Duration now = api().clock().elapsed();
    if (!calls_.contains(name)) {
      const auto [takes, error] = driver_(attachment);
      calls_[name] = {now + takes, error};
      if (!detaches) set_finalizers(name, json::array({"external-attacher/sim"}));
    }
    if (const Duration left = calls_[name].ends - now; left > 0s) return mark_after(name, left);
    const std::string error = calls_.extract(name).mapped().error;
    if (detaches && error.empty()) return set_finalizers(name, {});
    json::object status{{"attached", detaches ? attachment["status"]["attached"].boolean() : error.empty()}};
    if (!error.empty()) {
      object_at(status, {detaches ? "detachError" : "attachError"})["message"] = error;
      mark_after(name, pause_after_error);
    }
    api().set_status(kube::attachments, name, std::move(status), writer);
  }

  Driver driver_;
  std::map<std::string, Call> calls_;
};

}  // namespace

std::unique_ptr<Controller> make_attacher(ApiServer& api, const Timing& timing, Driver driver) {
  return std::make_unique<Attacher>(api, timing, std::move(driver));
}

}  // namespace refit::sim
