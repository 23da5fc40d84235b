#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/meta.hpp"
#include "model/resources.hpp"
#include "model/settings.hpp"
#include "model/shared.hpp"
#include "model/taint.hpp"

namespace refit::model {

inline constexpr std::string_view control_plane_label = "node-role.kubernetes.io/control-plane";

inline constexpr std::string_view network_unavailable = "NetworkUnavailable";

enum class Readiness : std::uint8_t { Ready, NotReady, Unknown };

// A condition that some monitor, such as Node Problem Detector, keeps.
struct Reading {
  std::string type;
  std::string status;
  Instant reported;  // Both by the monitor's clock.
  Instant changed;

  bool operator==(const Reading&) const = default;
};

[[nodiscard]] bool is_of_monitor(std::string_view condition_type);

struct Node : Meta {
  bool unschedulable = false;
  std::vector<Taint> taints;
  Readiness readiness = Readiness::Unknown;
  std::string boot_id;
  std::string kubelet_version;
  Shared<std::string> kernel_version;
  Shared<std::string> operating_system;  // These two are empty until the kubelet reports them.
  Shared<std::string> architecture;
  Shared<std::vector<Condition>> conditions;  // Only those of the types that the operator writes.
  // What keeps pods off it though it may be Ready: Kubernetes' own conditions, by either them or their
  // taints.
  Shared<std::vector<std::string>> ailments;
  Shared<std::vector<Reading>> readings;
  std::string heartbeat;  // When the kubelet last reported, by its clock.
  Resources allocatable;
  Shared<std::vector<std::string>> volumes;  // Those that it lists as attached or in use.
  Shared<std::vector<std::string>> volumes_in_use;

  [[nodiscard]] static Node from_json(JsonView object);

  [[nodiscard]] bool ready() const { return readiness == Readiness::Ready; }
  [[nodiscard]] bool unreachable() const {
    return readiness == Readiness::Unknown;
  }  // Its kubelet is silent.
  [[nodiscard]] bool control_plane() const { return labels.contains(control_plane_label); }
  [[nodiscard]] bool has_runtime_required_taint(const Settings& settings) const;
  // False for a mere heartbeat.
  [[nodiscard]] bool differs_from(const Node& other) const;
  // In more than labels, annotations and the conditions that the operator writes.
  [[nodiscard]] bool differs_beyond_keys(const Node& other) const;

  void set_condition(const Condition& condition);
  void remove_condition(std::string_view type);
};

}  // namespace refit::model
