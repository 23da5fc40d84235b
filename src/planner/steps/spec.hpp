#pragma once

#include "planner/core/cluster.hpp"

namespace refit::steps {

// Where a container with Access::Host finds the host's root.
inline constexpr std::string_view host_mount = "/root";

enum class Access : std::uint8_t {
  Default,
  Confined,  // Nobody, with no rights.
  Host,      // Privileged, in a pod that shares the host's processes and network.
};

struct Container {
  std::string name;
  std::string image;
  Access access = Access::Default;
  bool as_root = false;  // Whatever user the image names.
  bool always_pulls = false;
  std::vector<std::string> command;
  std::vector<std::string> args;
  json::array env;
  std::optional<model::PackageResources> resources;
  json::array mounts;
};

// Has a step run as a Job.
struct JobSpec {
  bool restarts_in_place = false;  // With no limit. Otherwise each try is a pod of its own.
  Duration timeout{};              // 0 is no limit.
};

// All that a kind of work says of a step that it wants run.
struct StepSpec {
  std::string name;
  std::string node;
  json::array owners;
  StringMap labels;
  StringMap annotations;
  json::array tolerations;
  std::vector<Container> init_containers;
  std::vector<Container> containers;
  json::array volumes;
  bool retries = false;    // The kubelet restarts a container that fails.
  bool has_token = false;  // Of the namespace's default ServiceAccount.
  std::optional<std::int64_t> grace_seconds;
  std::optional<JobSpec> job;
};

// Shows some of the pod's own annotations as files. `keys` is by file.
[[nodiscard]] json::object volume_of_annotations(std::string_view name, const StringMap& keys);
// Gives its containers the folders through which they take turns, and hear that the visit is closed.
void add_visit_volumes(StepSpec& spec);

// The pod. For a Job, it is the one that the Job makes.
[[nodiscard]] json::object render_pod(const model::Settings& settings, const StepSpec& spec);
[[nodiscard]] json::object render_job(const model::Settings& settings, const StepSpec& spec);

}  // namespace refit::steps
