#include <algorithm>

#include "model/attachment.hpp"
#include "sim/storage.hpp"

namespace refit::sim {
namespace {

// Its keys are those of claims.
class AttachDetachController : public Controller {
 public:
  AttachDetachController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::pods, [this](const Change& change) { on_pod(change); });
    watch(kube::attachments, [this](const Change& change) {
      if (const auto claim = claims_.find(change.object().key()); claim != claims_.end()) mark(claim->second);
    });
  }

 private:
  static constexpr std::string_view writer = "attachdetach-controller";

  struct Disk {
    Object volume;                     // It is kept, as it must be detached though its claim has gone.
    StringMap users;                   // By pod: its node.
    std::set<std::string> taken_over;  // The nodes whose attachments are the controller's to delete.
  };

  void on_pod(const Change& change) {
    const Object& pod = change.object();
    const bool uses = change.after && !pod.finished() && !pod.node_name().empty();
    for (const JsonView volume : pod["spec"]["volumes"].array()) {
      if (!volume["persistentVolumeClaim"]) continue;
      const auto claim = object_key(pod.ns(), volume["persistentVolumeClaim"]["claimName"].text());
      auto& users = disks_[claim].users;
      if (uses ? users.emplace(pod.key(), pod.node_name()).second : users.erase(pod.key()) > 0) mark(claim);
    }
  }

  void set_listed(const std::string& node, JsonView csi, bool listed) {
    const auto name = model::unique_volume_name(csi["volumeHandle"].text(), csi["driver"].text());
    api().edit(kube::nodes, node, {"status"}, writer, [&](json::object& content) {
      auto& list = array_at(object_at(content, {"status"}), "volumesAttached");
      const auto* found = std::ranges::find(list, name, [](JsonView each) { return each["name"].text(); });
      if (listed && found == list.end()) list.push_back(json::object{{"name", name}});
      if (!listed && found != list.end()) list.erase(found);
    });
  }

  void attach(const Disk& disk, const std::string& node, const std::string& name) {
    const JsonView csi = disk.volume["spec"]["csi"];
    if (const Object attachment = store().get(kube::attachments, name)) {
      if (attachment["status"]["attached"].boolean() && !attachment.terminating())
        set_listed(node, csi, true);
      return;
    }
    json::object made;
    object_at(made, {"metadata"})["name"] = name;
    object_at(made, {"spec"}) = {{"attacher", csi["driver"].text()}, {"nodeName", node}};
    object_at(made, {"spec", "source"})["persistentVolumeName"] = disk.volume.name();
    std::ignore = api().create(store().kind(kube::attachments), std::move(made), writer);
  }

  void sync(const std::string& claim) override {
    Disk& disk = disks_[claim];
    if (disk.taken_over.empty())
      disk.volume = store().get(kube::volumes, store().get(kube::claims, claim)["spec"]["volumeName"].text());
    const JsonView csi = disk.volume["spec"]["csi"];
    if (!csi || !store().get(kube::csi_drivers, csi["driver"].text())["spec"]["attachRequired"].boolean(true))
      return;
    const auto name_on = [&](const std::string& node) {
      return model::attachment_name(csi["volumeHandle"].text(), csi["driver"].text(), node);
    };
    std::set<std::string> wanted;
    for (const auto& item : disk.users) wanted.insert(item.second);
    std::erase_if(disk.taken_over, [&](const std::string& node) {
      if (wanted.contains(node)) return false;
      set_listed(node, csi, false);
      return !api().remove(store().kind(kube::attachments), name_on(node), {}, writer);
    });
    const bool is_shared = std::ranges::any_of(disk.volume["spec"]["accessModes"].array(),
                                               [](JsonView mode) { return mode.text().ends_with("Many"); });
    for (const auto& node : wanted) {
      if (!is_shared && !disk.taken_over.empty() && !disk.taken_over.contains(node)) continue;
      disk.taken_over.insert(node);
      claims_[name_on(node)] = claim;
      attach(disk, node, name_on(node));
    }
  }

  std::map<std::string, Disk> disks_;
  StringMap claims_;  // By the name of an attachment that was taken over.
};

}  // namespace

std::unique_ptr<Controller> make_attach_detach_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<AttachDetachController>(api, timing);
}

}  // namespace refit::sim
