#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "model/node_state.hpp"
#include "model/package_record.hpp"
#include "model/skyhook.hpp"

namespace refit::packages {

// The configuration that each package's pods get now, as digests by key. A package is absent while its
// ConfigMap has yet to be made.
using LiveConfigs = std::map<std::string, StringMap, std::less<>>;

// What the spec asks for, which is what is live unless a change is being held.
[[nodiscard]] LiveConfigs configs_of_spec(const model::SkyhookSpec& spec);
[[nodiscard]] std::set<std::string> differing_keys(const StringMap& left, const StringMap& right);

// One Skyhook's entries on one node, what follows from them, and every way in which they move.
class Progress {
 public:
  // Facts with no entry are dropped, and entries with no facts are given those that a takeover assumes.
  // `skyhook` and `configs` must outlive it.
  Progress(const model::Skyhook& skyhook, const LiveConfigs& configs, model::NodeState state,
           model::PackageRecord record);

  model::NodeState state;
  model::PackageRecord record;
  std::string boot_id;  // The node's, at which an interrupt that begins now is ordered.

  // Null also if it is displaced.
  [[nodiscard]] const model::Entry* entry(const model::Package& package) const;
  [[nodiscard]] model::Entry* entry(const model::Package& package);
  // The package must have an entry.
  [[nodiscard]] const model::PackageFacts& facts(const model::Package& package) const;
  [[nodiscard]] model::PackageFacts& facts(const model::Package& package);

  // Whether the host may have something of the package, in any version.
  [[nodiscard]] bool present(const model::Package& package) const;
  [[nodiscard]] bool installed(const model::Package& package) const;
  // Installed, or gone if it is to be uninstalled. A Skyhook that is being deleted installs nothing.
  [[nodiscard]] bool settled(const model::Package& package) const;
  [[nodiscard]] bool complete() const;

  // The stage that needs a pod next, which may be the one that the entry is at. Empty if it is settled.
  [[nodiscard]] std::optional<model::Stage> next_stage(const model::Package& package) const;
  // It is not settled, and waits for no other package.
  [[nodiscard]] bool runnable(const model::Package& package) const;
  // The interrupt that lies between here and being settled.
  [[nodiscard]] std::optional<model::Interrupt> interrupt_owed(const model::Package& package) const;
  // Whether its remaining stages need the node held.
  [[nodiscard]] bool disruptive(const model::Package& package) const;
  [[nodiscard]] bool is_erroring(const model::Package& package) const;
  // Its own interrupt, with those of the packages that leave theirs to it.
  [[nodiscard]] model::Interrupt merged_interrupt(const model::Package& interrupter) const;

  // Of all the packages.
  [[nodiscard]] std::vector<const model::Package*> runnable() const;
  [[nodiscard]] bool has_runnable() const;
  [[nodiscard]] bool needs_hold() const;

  // Puts the entry at `stage`, in progress.
  void begin(const model::Package& package, model::Stage stage);
  // Its interrupt is left to another package's pod.
  void skip_interrupt(const model::Package& package);
  // The pod of the entry's stage has succeeded.
  void finish(const model::Package& package, std::int64_t restarts);
  // A pod for this stage is on the node, ordered or not. Displaces the entries that it may make untrue.
  void note_attempt(std::string_view package, std::string_view version, model::Stage stage);
  // Removes the entries of all its versions.
  void forget(const std::string& package);

 private:
  [[nodiscard]] model::PackageFacts assumed_facts(const model::Package& package,
                                                  const model::Entry& entry) const;
  // The keys in which the live configuration differs from the one that the node last ran.
  [[nodiscard]] std::set<std::string> config_due(const model::Package& package) const;
  [[nodiscard]] std::optional<model::Stage> next_install_stage(const model::Package& package) const;
  [[nodiscard]] bool upgrade_due(const model::Package& package) const;
  void name_interrupt(model::PackageFacts& facts, bool is_new_request) const;
  void finish_interrupt(const model::Package& package);
  void displace(const std::string& key);
  void remove_if(const std::function<bool(const model::Entry&)>& is_obsolete);

  const model::Skyhook* skyhook_;
  const LiveConfigs* configs_;
};

}  // namespace refit::packages
