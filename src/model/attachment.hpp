#pragma once

#include <optional>
#include <string>

#include "model/meta.hpp"

namespace refit::model {

// A VolumeAttachment, whoever made it.
struct Attachment : Identity {
  // On one that Refit has decided to delete, with the reason.
  static constexpr std::string_view release_annotation = "refit.dev/released";

  std::string driver;
  std::string node;
  std::string volume;  // The PersistentVolume's name. Empty if it is inline and not Refit's.
  std::string claim;   // These three are set only on one that Refit made.
  std::string handle;
  std::string release_reason;
  Instant created;
  std::optional<Instant> deleted;
  bool attached = false;
  std::string attach_error;
  std::string detach_error;

  [[nodiscard]] static Attachment from_json(JsonView object);
  [[nodiscard]] bool is_own() const { return !claim.empty(); }
};

// The name that Kubernetes would choose, so that it adopts a standby when a pod arrives.
[[nodiscard]] std::string attachment_name(std::string_view handle, std::string_view driver,
                                          std::string_view node);
// As in a Node's volumesAttached and volumesInUse.
[[nodiscard]] std::string unique_volume_name(std::string_view handle, std::string_view driver);

// A standby of a whole PersistentVolume object. An empty `access_mode` keeps the volume's.
[[nodiscard]] json::object standby_manifest(JsonView volume, std::string_view claim, std::string_view node,
                                            std::string_view access_mode);

}  // namespace refit::model
