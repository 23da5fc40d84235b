#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"
#include "kinds/packages/api/node_state.hpp"

namespace refit::packages {

// What Refit must know of an entry and upstream's format has no place for. Void once the entry is gone.
struct PackageFacts {
  // A digest by key of the configuration that the config stage last began with. Unset before it has.
  std::optional<StringMap> config;
  std::set<std::string> changed_keys;  // Whose config interrupts are owed.
  bool owes_own_interrupt = false;
  bool owes_post_interrupt = false;

  // The middle of the latest interrupt's resource ID, by which the host knows that it has done it.
  std::string interrupt_id;
  bool interrupting = false;    // That interrupt has not yet succeeded, so every retry keeps the ID.
  std::string ordered_at_boot;  // The node's boot ID when it began. Empty if that is not known.

  // Names an interrupt that members of a group share: this package's own if it is `interrupting`, or else
  // the one that it is skipped for.
  std::string share;
  std::vector<std::string> shared_services;  // Those that its interrupt restarts for the others.

  std::optional<Instant> stuck_since;  // The stage's pod has been unable to start.

  // Another version has been attempted since, so the entry no longer describes the host.
  bool displaced = false;

  bool operator==(const PackageFacts&) const = default;
};

// A node's place in a batch.
struct Pick {
  Instant time;
  std::int64_t order = 0;

  bool operator==(const Pick&) const = default;
};

// The one pod that runs a node's stages, from before it is asked for until all its results are in.
struct VisitRecord {
  struct Part {
    std::string name;  // Its container's.
    std::string package;
    std::string version;
    model::Stage stage = model::Stage::Apply;
    bool begun = false;  // The package's entry says so. The pod may be ahead of that.

    // It may have changed the host's version of the package, with no entry to tell of it.
    [[nodiscard]] bool is_in_doubt() const {
      using enum model::Stage;
      return !begun && (stage == Apply || stage == Upgrade || stage == Uninstall);
    }
    bool operator==(const Part&) const = default;
  };

  std::string id;
  std::string digest;             // Of its plan.
  std::string generation;         // Of the Skyhook, with its UID.
  bool held = false;              // Some part needs the hold.
  std::vector<Part> open;         // Those that have no result yet.
  std::optional<Instant> closed;  // Since when no more of them may begin.
  bool spoilt = false;  // It runs something that is not wanted, and goes once no other part is at work.

  bool operator==(const VisitRecord&) const = default;
};

// Refit's annotation beside a Skyhook's node state, always written in the same patch.
struct PackageRecord {
  std::map<std::string, PackageFacts, std::less<>> packages;  // By entry key.
  std::optional<Pick> pick;
  bool was_new = false;  // At its latest pick, the node served nothing yet.
  bool started = false;  // A pod has been asked for since the pick.
  std::optional<VisitRecord> visit;
  std::string validated;                 // A digest of the packages that were found valid before the cordon.
  std::optional<Instant> stalled_since;  // It has been holding up its interrupt group.

  std::string boot_id;  // Kept only while reboots reapply packages.
  bool expects_reboot = false;

  // Why the node is failing or cannot go on, if it is: a word, and a text for the admin.
  std::string reason;
  std::string message;

  // An absent or unreadable record is an empty one, as after a takeover. Its version is not looked at: it
  // only adds to the node state, so the fields that this release knows are better than none.
  [[nodiscard]] static PackageRecord of(const StringMap& annotations, std::string_view skyhook);
  [[nodiscard]] std::string text() const;

  bool operator==(const PackageRecord&) const = default;
};

// Whether the entry under `key` no longer describes the host. Where the record does not say, as upstream
// and earlier releases did not, it is told from the package's other entries.
[[nodiscard]] bool is_displaced(const NodeState& state, const PackageRecord& record, std::string_view key);

// What a host has of one package.
struct InstalledVersion {
  enum class Kind : std::uint8_t {
    None,
    Unknown,  // An install, an upgrade or an uninstall has begun, and its check has not passed.
    Known     // The check of `version`'s apply or upgrade has passed. Later stages may be to come.
  };

  Kind kind = Kind::None;
  std::string version;  // Empty unless it is known.

  bool operator==(const InstalledVersion&) const = default;
};

[[nodiscard]] InstalledVersion installed_version(const NodeState& state, const PackageRecord& record,
                                                 std::string_view package);

}  // namespace refit::packages
