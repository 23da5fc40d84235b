#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "kinds/packages/api/node_state.hpp"
#include "kinds/packages/api/package_record.hpp"
#include "kinds/packages/api/skyhook.hpp"

namespace refit::packages {

// The configuration that each package's pods get now, as digests by key. A package is absent while its
// ConfigMap has yet to be made.
using LiveConfigs = std::map<std::string, StringMap, std::less<>>;

// What the spec asks for, which is what is live unless a change is being held.
[[nodiscard]] LiveConfigs configs_of_spec(const SkyhookSpec& spec);
[[nodiscard]] std::set<std::string> differing_keys(const StringMap& left, const StringMap& right);

// One Skyhook's entries on one node, what follows from them, and every way in which they move.
class Progress {
 public:
  // Facts with no entry are dropped, and entries with no facts are given those that a takeover assumes.
  // `skyhook` and `configs` must outlive it.
  Progress(const Skyhook& skyhook, const LiveConfigs& configs, NodeState state, PackageRecord record);

  NodeState state;
  PackageRecord record;
  std::string boot_id;  // The node's, at which an interrupt that begins now is ordered.

  // Null also if it is displaced.
  [[nodiscard]] const Entry* entry(const Package& package) const;
  [[nodiscard]] Entry* entry(const Package& package);
  // The package must have an entry.
  [[nodiscard]] const PackageFacts& facts(const Package& package) const;
  [[nodiscard]] PackageFacts& facts(const Package& package);

  // Whether the host may have something of the package, in any version.
  [[nodiscard]] bool present(const Package& package) const;
  [[nodiscard]] bool installed(const Package& package) const;
  // Installed, or gone if it is to be uninstalled. A Skyhook that is being deleted installs nothing.
  [[nodiscard]] bool settled(const Package& package) const;
  [[nodiscard]] bool complete() const;

  // The stage that needs a pod next, which may be the one that the entry is at. Empty if it is settled.
  [[nodiscard]] std::optional<model::Stage> next_stage(const Package& package) const;
  // It is not settled, and waits for no other package.
  [[nodiscard]] bool runnable(const Package& package) const;
  // The interrupt that lies between here and being settled.
  [[nodiscard]] std::optional<model::Interrupt> interrupt_owed(const Package& package) const;
  // Whether its remaining stages need the node held.
  [[nodiscard]] bool disruptive(const Package& package) const;
  [[nodiscard]] bool is_erroring(const Package& package) const;
  // Its own interrupt, with those of the packages that leave theirs to it, in other Skyhooks too.
  [[nodiscard]] model::Interrupt merged_interrupt(const Package& interrupter) const;

  // Of all the packages.
  [[nodiscard]] std::vector<const Package*> runnable() const;
  [[nodiscard]] bool has_runnable() const;
  [[nodiscard]] bool needs_hold() const;

  // Puts the entry at `stage`, in progress.
  void begin(const Package& package, model::Stage stage);
  // Its interrupt is left to another package's pod.
  void skip_interrupt(const Package& package);
  // The host has had the interrupt that the entry is at.
  void note_interrupted(const Package& package);
  // The pod of the entry's stage has succeeded.
  void finish(const Package& package, std::int64_t restarts);
  // A pod for this stage is on the node, ordered or not. Displaces the entries that it may make untrue.
  void note_attempt(std::string_view package, std::string_view version, model::Stage stage);
  // Removes the entries of all its versions.
  void forget(const std::string& package);

 private:
  [[nodiscard]] PackageFacts assumed_facts(const Package& package, const Entry& entry) const;
  // The keys in which the live configuration differs from the one that the node last ran.
  [[nodiscard]] std::set<std::string> config_due(const Package& package) const;
  [[nodiscard]] std::optional<model::Stage> next_install_stage(const Package& package) const;
  [[nodiscard]] bool upgrade_due(const Package& package) const;
  void name_interrupt(PackageFacts& facts, bool is_new_request) const;
  void finish_interrupt(const Package& package);
  void displace(const std::string& key);
  void remove_if(const std::function<bool(const Entry&)>& is_obsolete);

  const Skyhook* skyhook_;
  const LiveConfigs* configs_;
};

}  // namespace refit::packages
