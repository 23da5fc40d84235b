#include "base/encoding.hpp"
#include "fixtures.hpp"
#include "work.hpp"

namespace refit::simulation {
namespace {

using kube::attachments;
using sim::standby_volumes;

constexpr int data_safety = 10;  // Reported as one more promise.
constexpr std::string_view opt_in = "refit.dev/max-attachments";
constexpr std::string_view steering_prefix = "standby.refit.dev/";
constexpr std::string_view standbys_made = "standbys attached";
constexpr std::string_view standbys_deleted = "standbys detached";
constexpr std::string_view standbys_used = "pods bound to a standby's node";
constexpr std::string_view driver_fails = "CSI driver refuses a call";
constexpr std::string_view driver_hangs = "CSI driver is slow";

bool is_refits(const Object& attachment) { return !attachment.label("refit.dev/standby").empty(); }
std::string_view node_of(const Object& attachment) { return attachment["spec"]["nodeName"].text(); }

// A disk's handle, its PersistentVolume and its claim all have one name.
std::string_view disk_of(const Object& attachment) {
  const JsonView source = attachment["spec"]["source"];
  return (source["inlineVolumeSpec"] ? source["inlineVolumeSpec"]["csi"]["volumeHandle"]
                                     : source["persistentVolumeName"])
      .text();
}

bool mounts(const Object& pod, std::string_view disk) {
  return !pod.finished() && std::ranges::any_of(pod["spec"]["volumes"].array(), [&](JsonView volume) {
    return volume["persistentVolumeClaim"]["claimName"].text() == disk;
  });
}

bool lists_disk(const Object& node, std::string_view disk) {
  return std::ranges::any_of(node["status"]["volumesAttached"].array(), [&](JsonView each) {
    return each["name"].text().ends_with(fmt::format("^{}", disk));
  });
}

bool has_finalizer(const Object& claim) { return !claim.metadata()["finalizers"].array().empty(); }
std::string label_for(std::string_view disk) {
  return std::string(steering_prefix) + sha256_hex(disk).substr(0, 16);
}
std::string in_default(std::string_view name) { return sim::object_key("default", name); }

// One or two disks, each with a ReplicaSet of its name that has one pod. They hold no node.
class StandbyVolumes final : public Work {
 public:
  explicit StandbyVolumes(Scene& scene) : scene_(scene) {
    for (const auto name : {standbys_made, standbys_deleted, standbys_used}) scene.witness(name, 0);
    for (const auto name : {driver_fails, driver_hangs}) scene.count(name, 0);
    if (scene.random.chance(35)) set_up();
    offer("tenant edits a StandbyVolume", 2, [this](const std::string&) { apply(); });
    offer("tenant deletes a StandbyVolume", 2, [this](const std::string&) { withdraw(); });
    offer("tenant stops a disk's pod", 2, [this](const std::string& disk) { stop(disk); });
    offer("tenant binds a pod to a disk", 4, [this](const std::string& disk) { bind_guest(disk); });
    offer("tenant resizes a claim", 1, [this](const std::string& disk) { resize(disk); });
    offer("tenant deletes a claim", 1, [this](const std::string& disk) {
      scene_.remove(kube::replica_sets, in_default(disk));
      scene_.remove(kube::claims, in_default(disk));
    });
  }

  [[nodiscard]] Terms terms(const Holder& /*holder*/) const override { return {}; }
  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& /*change*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::string reason_to_stay(const Holder& /*holder*/, const Object& /*node*/,
                                           bool /*has_used_hold*/) const override {
    return "";
  }

  void check_reasons() override {
    for (const auto& [key, object] : scene_.all(standby_volumes)) {
      if (object.condition("Ready")["observedGeneration"].integer() !=
          object.metadata()["generation"].integer())
        scene_.violate(7, "a StandbyVolume does not say where it stands", key);
    }
  }

  // It stays for the first of the remaining drains.
  void tend() override {
    if (++tendings_ == 6) scene_.remove(standby_volumes, in_default("disks"));
  }

  [[nodiscard]] std::string unfinished() const override {
    if (!scene_.all(standby_volumes).empty()) return "a StandbyVolume is still there: disks";
    for (const auto& [name, attachment] : scene_.all(attachments)) {
      const auto uses_it = [&](const Object& pod) { return mounts(pod, disk_of(attachment)); };
      if (std::ranges::none_of(scene_.world.pods_on(node_of(attachment)), uses_it))
        return "an attachment is left: " + name;
    }
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      if (std::ranges::any_of(node.labels(),
                              [](const auto& label) { return label.first.starts_with(steering_prefix); }))
        return "a steering label is left: " + name;
    }
    for (const auto& [key, claim] : scene_.all(kube::claims)) {
      if (!claim.metadata()["annotations"].object().empty() ||
          has_finalizer(claim) != has_refits_attachment(claim.name()))
        return "a claim's finalizer or note is wrong: " + key;
    }
    return "";
  }

 private:
  void offer(std::string name, int weight, std::function<void(const std::string&)> act) {
    scene_.offer(std::move(name), disks_.empty() ? 0 : weight, [this, act = std::move(act)] {
      std::string disk = disks_[scene_.random.below(disks_.size())];
      act(disk);
      return disk;
    });
  }

  void set_up() {
    auto& world = scene_.world;
    scene_.settings.standby_volumes = true;
    world.add_storage([this](const Object& attachment) { return answer_for(attachment); });
    world.place_pods([this](const sim::Store& store, const Object& pod) { return place(store, pod); });
    world.observe([this](const sim::Change& change) { on_change(change); });
    for (const Object& node : world.list(kube::nodes)) equip(node.key());
    for (int left = scene_.random.between(1, 2); left > 0; --left) {
      const auto& disk = disks_.emplace_back(fmt::format("disk{}", left));
      sim::add_disk(world, disk, {{std::string(opt_in), std::to_string(most_)}});
      if (scene_.random.chance(30))
        scene_.patch(kube::volumes, disk, yaml("spec: {accessModes: [ReadWriteMany]}"));
      if (scene_.random.chance(20)) scene_.patch(kube::volumes, disk, yaml("spec: {volumeMode: Block}"));
      sim::add_workload(world, {.name = disk, .pod_spec = mounting(disk)});
    }
    apply();
  }

  void equip(const std::string& node) {
    scene_.patch(kube::nodes, node, yaml("status: {allocatable: {pods: '110'}}"), sim::Part::Status);
    sim::add_disk_driver(scene_.world, node, slots_);
  }

  static json::object mounting(std::string_view disk) {
    return yaml(fmt::format("{{containers: [{{name: app, image: app}}], volumes: [{{name: data, "
                            "persistentVolumeClaim: {{claimName: {}}}}}]}}",
                            disk))
        .as_object();
  }

  void apply() {
    auto& random = scene_.random;
    scene_.world.apply(
        fmt::format(R"({{apiVersion: refit.dev/v1alpha1, kind: StandbyVolume, metadata: {{name: disks}},
        spec: {{claimSelector: {{}}, when: {}, replicas: {}, idleSeconds: 20, prepareTimeoutSeconds: 40}}}})",
                    random.one_of({"Always", "BeforeDrain"}), random.one_of({1, 1, 2})));
  }

  void withdraw() {
    scene_.remove(standby_volumes, in_default("disks"));
    scene_.mend_later([this] { tendings_ == 0 ? apply() : void(); }, 90s);
  }

  void stop(const std::string& disk) {
    scene_.patch(kube::replica_sets, in_default(disk), yaml("spec: {replicas: 0}"));
    scene_.mend_later(
        [this, disk] { scene_.patch(kube::replica_sets, in_default(disk), yaml("spec: {replicas: 1}")); },
        2min);
  }

  void resize(const std::string& disk) {
    scene_.patch(kube::claims, in_default(disk), yaml("spec: {resources: {requests: {storage: 2Gi}}}"));
    scene_.mend_later([this, disk] {
      scene_.patch(kube::claims, in_default(disk), yaml("status: {capacity: {storage: 2Gi}}"),
                   sim::Part::Status);
    });
  }

  // Most often where it has a standby.
  void bind_guest(std::string_view disk, std::string node = "") {
    for (const auto& [name, attachment] : scene_.all(attachments)) {
      if (node.empty() && is_refits(attachment) && disk_of(attachment) == disk && scene_.random.chance(70))
        node = node_of(attachment);
    }
    if (node.empty()) node = scene_.some_node();
    if (!scene_.world.node(node) || !scene_.world.get(kube::claims, in_default(disk))) return;
    const auto name = fmt::format("guest-{}", scene_.world.api().store().version());
    auto spec = mounting(disk);
    spec["nodeName"] = node;
    scene_.create(kube::pods, {{"name", name}, {"namespace", "default"}}, std::move(spec));
    scene_.mend_later([this, name] { scene_.remove(kube::pods, in_default(name)); }, 90s);
  }

  std::optional<std::string> place(const sim::Store& store, const Object& pod) {
    for (const auto& [name, node] : store.all(kube::nodes)) {
      if (pod.label("app").starts_with("disk") && node.labels().contains(label_for(pod.label("app"))) &&
          node.ready() && !node.cordoned() && node["spec"]["taints"].array().empty() &&
          scene_.random.chance(80))
        return name;
    }
    return sim::place_on_emptiest_node(store, pod);
  }

  sim::DriverAnswer answer_for(const Object& attachment) {
    if (!scene_.stormy || !scene_.random.chance(trouble_percent_))
      return {.takes = scene_.random.between(500ms, 6s)};
    const auto fault = scene_.random.one_of({driver_fails, driver_fails, driver_hangs});
    scene_.count(fault);
    scene_.tell(fmt::format("** {}: {} on {}", fault, disk_of(attachment), node_of(attachment)));
    return fault == driver_fails ? sim::DriverAnswer{.error = "the disk is busy"}
                                 : sim::DriverAnswer{.takes = 80s};
  }

  void on_change(const sim::Change& change) {
    const Object& object = change.object();
    if (change.kind->is(kube::nodes) && !change.before) {
      scene_.world.clock().schedule(2s, [this, node = object.key()] {
        if (scene_.world.node(node)) equip(node);
      });
    }
    if (change.kind->is(kube::claims) && !change.after && has_refits_attachment(object.name()))
      scene_.violate(data_safety, "a claim went while an attachment of Refit's remained", object.key());
    if (change.kind->is(kube::pods) && change.before.node_name().empty()) note_binding(change.after);
    if (!change.kind->is(attachments) || !by_operator(change)) return;
    if (!is_refits(object))
      return scene_.violate(data_safety, "someone else's attachment was touched", object.key());
    if (!change.before) return check_creation(object);
    if (!change.after || (object.terminating() && !change.before.terminating()))
      return check_deletion(object);
    // A pod arrives around the end of the release's delay.
    if (!scene_.stormy || !scene_.random.chance(25)) return;
    scene_.world.clock().schedule(scene_.random.between(25s, 31s), [this, object] {
      if (scene_.stormy) bind_guest(disk_of(object), std::string(node_of(object)));
    });
  }

  void note_binding(const Object& pod) {
    for (const auto& [name, attachment] : scene_.all(attachments)) {
      if (is_refits(attachment) && node_of(attachment) == pod.node_name() && mounts(pod, disk_of(attachment)))
        scene_.witness(standbys_used);
    }
  }

  // All that Refit has made count, whether or not this leader has heard of them.
  void check_creation(const Object& made) {
    scene_.witness(standbys_made);
    const auto count = std::ranges::count_if(scene_.all(attachments), [&](const auto& item) {
      const auto is_this_one = [&](const Object& state) { return state.uid() == item.second.uid(); };
      return disk_of(item.second) == disk_of(made) &&
             (is_refits(item.second) || always(scene_.believable(attachments, item.first), is_this_one));
    });
    if (count > most_) scene_.violate(data_safety, "a standby exceeded the disk's maximum", made.key());
    if (!has_finalizer(scene_.world.get(kube::claims, in_default(disk_of(made)))))
      scene_.violate(data_safety, "a standby was made for a claim without the finalizer", made.key());
  }

  // A pod that is bound after the reads is the one race that cannot be closed.
  void check_deletion(const Object& attachment) {
    scene_.witness(standbys_deleted);
    const auto& sending = *scene_.arriving;
    const std::string node(node_of(attachment));
    const auto disk = disk_of(attachment);
    const auto read = sending.pod_reads.find(node);
    if (read == sending.pod_reads.end() || sending.time - read->second.answered > 2s)
      return scene_.violate(data_safety, "a standby was deleted without a fresh read", attachment.key());
    const auto since_read = [&](const kube::Resource& kind, std::string_view key) {
      return scene_.past.since(kind, key, read->second.asked);
    };
    const auto uses_it = [&](const Object& pod) { return pod.node_name() == node && mounts(pod, disk); };
    if (std::ranges::any_of(
            scene_.world.pods_on(node),
            [&](const Object& pod) { return always(since_read(kube::pods, pod.key()), uses_it); }) ||
        always(since_read(kube::nodes, node), [&](const Object& state) { return lists_disk(state, disk); }))
      scene_.violate(data_safety, "an attachment in use was deleted", attachment.key());
    if (always(since_read(kube::nodes, node),
               [&](const Object& state) { return state.labels().contains(label_for(disk)); }))
      scene_.violate(data_safety, "a standby was deleted while pods were steered to it", attachment.key());
  }

  [[nodiscard]] bool has_refits_attachment(std::string_view disk) const {
    return std::ranges::any_of(scene_.all(attachments), [&](const auto& item) {
      return is_refits(item.second) && disk_of(item.second) == disk;
    });
  }

  Scene& scene_;
  std::vector<std::string> disks_;
  int most_ = scene_.random.one_of({2, 2, 3});
  int slots_ = scene_.random.one_of({2, 3, 8});
  int trouble_percent_ = scene_.random.one_of({0, 15, 80});
  int tendings_ = 0;
};

[[maybe_unused]] const bool standby_volumes_added = add_work<StandbyVolumes>("StandbyVolume");

}  // namespace
}  // namespace refit::simulation
