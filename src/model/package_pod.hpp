#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/agent_env.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "base/visit.hpp"
#include "model/enums.hpp"
#include "model/names.hpp"

namespace refit::model {

struct Interrupt {
  InterruptType type = InterruptType::Noop;
  std::vector<std::string> services;

  [[nodiscard]] json::object to_json() const;
  bool operator==(const Interrupt&) const = default;
};

// Quantities as the user wrote them. Empty if unset.
struct PackageResources {
  std::string cpu_request;
  std::string cpu_limit;
  std::string memory_request;
  std::string memory_limit;

  [[nodiscard]] json::object to_json() const;
  bool operator==(const PackageResources&) const = default;
};

// The annotation by which a package's pod says what it runs.
struct StageLabel {
  std::string package;
  std::string version;
  std::string skyhook;
  Stage stage = Stage::Apply;
  std::string image;
  std::string container_sha;
  bool invalid = false;  // About to be discarded: its result never counts.

  [[nodiscard]] static std::optional<StageLabel> parse(std::string_view text);
  // Byte for byte what upstream writes.
  [[nodiscard]] std::string text() const;
};

struct Exit {
  std::int64_t code = 0;
  std::string reason;
  std::string message;
};

struct StepContainer {
  std::string name;
  std::string image;
  std::string memory_limit;  // Empty if it has none.
  bool running = false;
  std::optional<Exit> exit;       // Set while it is terminated.
  std::optional<Exit> last_exit;  // Of the run before this one.
  std::string waiting_reason;
  std::string waiting_message;
  std::int64_t restarts = 0;

  [[nodiscard]] static StepContainer from_json(JsonView spec, JsonView statuses);
  [[nodiscard]] bool failed() const { return exit && exit->code != 0; }
};

// The kubelet's reason and text if the pod's status has the phase Failed, and else empty.
[[nodiscard]] std::string failure_of_pod(JsonView status);

// What a package's pod is for and how far it has come. In the pod of one stage, init containers do the work.
struct PackagePod {
  static constexpr std::string_view metadata_volume = "metadata";  // How that volume's name begins.

  std::string skyhook;              // From its label.
  const Api* api = &skyhook_api;    // Whose keys it has.
  std::optional<StageLabel> label;  // Empty if the annotation is missing or unreadable.
  std::string digest;               // Of what Refit asked for. Empty on a pod that upstream made.
  std::string inputs_digest;
  std::string resource_id;
  std::string ordered_at_boot;
  bool reboots = false;
  bool only_pulls = false;  // It runs no stage, and `containers` are its ordinary ones.
  std::vector<StepContainer> containers;
  std::string failure;  // The kubelet's reason and text, for a pod in phase Failed.

  // Only on a visit, which has no label. Each part is described as the pod of its stage would be.
  std::vector<PackagePod> parts;
  bool closed = false;
  bool mounts_node_config_map = false;
  std::optional<visit::Part> part;  // Only on one of those.

  // Only on a pod with no digest: the package's own variables and resources, as the pod has them.
  json::array env;
  PackageResources resources;

  // Empty for a pod that is not labelled with a Skyhook's name.
  [[nodiscard]] static std::optional<PackagePod> from_json(JsonView pod);
  [[nodiscard]] static std::optional<PackagePod> of(JsonView metadata, JsonView spec, JsonView status);

  // Its parts, or else itself.
  [[nodiscard]] std::span<const PackagePod> stages() const {
    return parts.empty() ? std::span(this, 1) : parts;
  }
  [[nodiscard]] bool validates() const { return part && part->validates(); }
  [[nodiscard]] bool succeeded() const;
  // The entry for one part in a visit's annotation.
  [[nodiscard]] static json::object describe_part(const StageLabel& label, std::string_view digest,
                                                  std::string_view inputs_digest);
};

// The last argument of the agent's interrupt mode.
[[nodiscard]] std::string interrupt_payload(const Interrupt& interrupt);

}  // namespace refit::model
