#include "model/attachment.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::model {
namespace {

constexpr std::string_view claim_annotation = "refit.dev/claim";
constexpr std::string_view volume_annotation = "refit.dev/volume";
constexpr std::string_view handle_annotation = "refit.dev/volume-handle";

std::string volume_error_in(JsonView error) {
  return !error             ? ""
         : error["message"] ? shorten(error["message"].text(), 300)
                            : "the driver gives no reason";
}

}  // namespace

Attachment Attachment::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  const auto status = object["status"];
  Attachment attachment{Identity::from_json(object), spec["attacher"].string(), spec["nodeName"].string(),
                        spec["source"]["persistentVolumeName"].string()};
  if (const auto notes = metadata["annotations"];
      metadata["labels"][own::standby] && notes[handle_annotation]) {
    attachment.volume = notes[volume_annotation].text();
    attachment.claim = notes[claim_annotation].text();
    attachment.handle = notes[handle_annotation].text();
    attachment.release_reason = notes[release_annotation].text();
  }
  attachment.created = time_of(metadata["creationTimestamp"]);
  attachment.deleted = parse_time(metadata["deletionTimestamp"].text());
  attachment.attached = status["attached"].boolean();
  if (!attachment.attached) attachment.attach_error = volume_error_in(status["attachError"]);
  attachment.detach_error = volume_error_in(status["detachError"]);
  return attachment;
}

std::string attachment_name(std::string_view handle, std::string_view driver, std::string_view node) {
  return "csi-" + sha256_hex(fmt::format("{}{}{}", handle, driver, node));
}

std::string unique_volume_name(std::string_view handle, std::string_view driver) {
  return fmt::format("kubernetes.io/csi/{}^{}", driver, handle);
}

// It has no owner, so that no garbage collector can detach a disk that a pod has come to use.
json::object standby_manifest(JsonView volume, std::string_view claim, std::string_view node,
                              std::string_view access_mode) {
  const auto spec = volume["spec"];
  const auto name = volume["metadata"]["name"].text();
  const auto handle = spec["csi"]["volumeHandle"].text();
  const auto driver = spec["csi"]["driver"].text();
  json::object manifest{{"apiVersion", "storage.k8s.io/v1"}, {"kind", "VolumeAttachment"}};
  object_at(manifest, {"metadata"})["name"] = attachment_name(handle, driver, node);
  object_at(manifest, {"metadata", "labels"})[own::standby] = "true";
  object_at(manifest, {"metadata", "annotations"}) = {
      {claim_annotation, claim}, {volume_annotation, name}, {handle_annotation, handle}};
  object_at(manifest, {"spec"}) = {{"attacher", driver}, {"nodeName", node}};
  // A restarted kube-controller-manager detaches one that names its volume, but Block ones cannot be inline.
  if (spec["volumeMode"].text() == "Block") {
    object_at(manifest, {"spec", "source"})["persistentVolumeName"] = name;
    return manifest;
  }
  auto& copy = object_at(manifest, {"spec", "source", "inlineVolumeSpec"});
  copy["csi"] = spec["csi"].value();
  copy["accessModes"] =
      access_mode.empty() ? spec["accessModes"].array() : to_json(std::vector{std::string(access_mode)});
  put(copy, "mountOptions", spec["mountOptions"].value());
  return manifest;
}

}  // namespace refit::model
