#include "model/storage.hpp"

#include <algorithm>
#include <array>

#include "base/quantity.hpp"
#include "model/intern.hpp"
#include "model/names.hpp"

namespace refit::model {
namespace {

// Each former name is followed by the present one.
constexpr std::array<std::string_view, 4> zone_labels{
    "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"};

// Kubernetes shows a volume's affinity the node's labels alone, so any matchFields hold.
NodeAffinity affinity_on_labels(JsonView selector) {
  auto affinity = NodeAffinity::from_json(selector);
  if (!affinity.terms) return affinity;
  for (auto& term : *affinity.terms) {
    if (term.labels.empty() && !term.fields.empty()) return {};
    term.fields.clear();
  }
  return affinity;
}

// A volume in several zones lists them as "a__b". Kubernetes ignores a list with an empty item.
std::optional<Requirement> zone_requirement(std::string_view key, std::string_view list) {
  Requirement requirement{std::string(key)};
  for (std::size_t start = 0; start <= list.size();) {
    const auto end = std::min(list.find("__", start), list.size());
    if (end == start) return std::nullopt;
    requirement.values.emplace_back(list.substr(start, end - start));
    start = end + 2;
  }
  return requirement;
}

bool in_zone(const Requirement& zone, const StringMap& node_labels) {
  auto label = node_labels.find(zone.key);
  if (label == node_labels.end() && zone.key.starts_with("failure-domain.")) {
    label = node_labels.find(*(std::ranges::find(zone_labels, zone.key) + 1));
  }
  return label != node_labels.end() && std::ranges::count(zone.values, label->second) > 0;
}

bool is_being_resized(JsonView claim) {
  const auto size = [](JsonView amounts) { return parse_quantity(amounts["storage"].scalar()); };
  const auto wanted = size(claim["spec"]["resources"]["requests"]);
  return wanted && *wanted > size(claim["status"]["capacity"]).value_or(*wanted);
}

}  // namespace

Shared<Sharing> Sharing::from_json(JsonView object) {
  const auto most = object["metadata"]["annotations"][own::max_attachments];
  const auto mode = object["metadata"]["annotations"][own::standby_access_mode];
  return intern_decoded({most, mode}, [&] { return Sharing{most.string(), mode.string()}; });
}

bool VolumeReach::includes(const StringMap& node_labels) const {
  if (!affinity.matches("", node_labels)) return false;
  // A node that names no zone or region at all is taken to be in a cluster of one zone.
  return std::ranges::all_of(zones, [&](const auto& zone) { return in_zone(zone, node_labels); }) ||
         std::ranges::none_of(zone_labels, [&](auto key) { return node_labels.contains(key); });
}

PersistentVolume PersistentVolume::from_json(JsonView object) {
  const auto labels = object["metadata"]["labels"];
  const auto required = object["spec"]["nodeAffinity"]["required"];
  const auto decode = [&] {
    VolumeReach decoded{affinity_on_labels(required)};
    for (const auto key : zone_labels) {
      if (auto zone = zone_requirement(key, labels[key].text())) decoded.zones.push_back(std::move(*zone));
    }
    return decoded;
  };
  const auto csi = object["spec"]["csi"];
  const auto claim = object["spec"]["claimRef"];
  const auto storage_class = object["spec"]["storageClassName"];
  return {Identity::from_json(object),
          intern_decoded({required, labels[zone_labels[0]], labels[zone_labels[1]], labels[zone_labels[2]],
                          labels[zone_labels[3]]},
                         decode),
          csi["driver"].string(),
          csi["volumeHandle"].string(),
          Identity{claim["name"].string(), claim["namespace"].string()}.key(),
          intern_decoded({storage_class}, [&] { return storage_class.string(); }),
          Sharing::from_json(object)};
}

PersistentVolumeClaim PersistentVolumeClaim::from_json(JsonView object) {
  // A claim can name a volume that it has yet to get.
  const bool bound = object["status"]["phase"].text() == "Bound";
  const auto metadata = object["metadata"];
  PersistentVolumeClaim claim{Identity::from_json(object),
                              bound ? object["spec"]["volumeName"].string() : ""};
  claim.labels = intern_decoded({metadata["labels"]}, [&] { return metadata["labels"].string_map(); });
  claim.finalizers =
      intern_decoded({metadata["finalizers"]}, [&] { return metadata["finalizers"].strings(); });
  if (const auto pending = metadata["annotations"][PendingStandby::annotation].text(); !pending.empty()) {
    const auto at = pending.find('@');
    claim.pending_standby = std::optional(PendingStandby{
        std::string(pending.substr(0, at)), parse_time(pending.substr(at + 1)).value_or(Instant())});
  }
  claim.deleting = static_cast<bool>(metadata["deletionTimestamp"]);
  claim.resizing = is_being_resized(object);
  return claim;
}

bool PersistentVolumeClaim::has_standby_finalizer() const {
  return std::ranges::count(finalizers, standby_finalizer) > 0;
}

CsiNode CsiNode::from_json(JsonView object) {
  CsiNode node{Identity::from_json(object)};
  for (const JsonView driver : object["spec"]["drivers"].array()) {
    node.drivers[driver["name"].string()] = driver["allocatable"]["count"].optional_integer();
  }
  return node;
}

std::optional<std::int64_t> CsiNode::limit(std::string_view driver) const {
  const auto found = drivers.find(driver);
  return found == drivers.end() ? std::nullopt : found->second;
}

}  // namespace refit::model
