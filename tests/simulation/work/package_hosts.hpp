#pragma once

#include <array>
#include <map>
#include <string>

#include "scene.hpp"

namespace refit::simulation {

inline constexpr std::array package_groups{sim::nodewrights.group, sim::skyhooks.group};

// In either group.
[[nodiscard]] std::string annotation_of(const Object& object, std::string_view key);
[[nodiscard]] json::value entries_on(const Object& node, std::string_view skyhook);

// A package's name says what it does, so the checker need not work out which interrupt is owed: every step
// of "boot" and "service" needs the hold, and "plain" needs it only for an interrupt that is added later.
[[nodiscard]] inline bool always_disrupts(std::string_view package) { return package != "plain"; }

// One stage that a pod or a Job in the operator's namespace is for.
struct PackageStep {
  // Empty for any other pod. A visit that only validates has some, each with no stage.
  [[nodiscard]] static std::vector<PackageStep> all_of(const Object& pod);
  // The one that the container belongs to.
  [[nodiscard]] static PackageStep of(const sim::Launch& launch);

  [[nodiscard]] bool disruptive() const {
    return !stage.empty() && (always_disrupts(package) || stage.contains("interrupt"));
  }
  [[nodiscard]] bool interrupts() const { return stage == "interrupt" || stage == "uninstall-interrupt"; }

  std::string skyhook;
  std::string package;
  std::string version;
  std::string stage;
  std::string container;  // In a visit.
};

[[nodiscard]] inline bool is_disruptive(const Object& pod) {
  return std::ranges::any_of(PackageStep::all_of(pod), &PackageStep::disruptive);
}

// What is on each machine, told from the containers that have run there. It checks each write that calls a
// node complete.
class PackageHosts {
 public:
  explicit PackageHosts(Scene& scene);
  PackageHosts(const PackageHosts&) = delete;  // The world calls it back.

  void note(const sim::Launch& launch, const sim::Fate& fate);
  // How the machine differs from what the Skyhook asks for, or nothing.
  [[nodiscard]] std::string mismatch(const Object& skyhook, const Object& node) const;

 private:
  struct Install {
    std::string version;  // The last that was attempted. Empty after an uninstall has begun.
    bool checked = true;  // That attempt's check has passed.
    bool configured = false;
    std::string configured_in;  // The boot that its own reboot must end.
    // An admin has erased its entries, or a pod that none of them ordered has changed it. The operator
    // cannot know what is left.
    bool meddled_with = false;

    [[nodiscard]] std::string fault(std::string_view wanted, std::string_view boot_to_end) const;
  };

  void on_node(const sim::Change& change);
  void check_complete(const std::string& skyhook, const Object& node);

  Scene& scene_;
  // By node UID and Skyhook, and then by package.
  std::map<std::pair<std::string, std::string>, std::map<std::string, Install, std::less<>>> machines_;
};

}  // namespace refit::simulation
