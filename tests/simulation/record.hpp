#pragma once

#include <string>
#include <vector>

#include "past.hpp"

namespace refit::simulation {

inline constexpr std::string_view hold_annotation = "refit.dev/hold";

struct Holder {
  std::string kind;
  std::string name;
  std::string uid;
  bool disturbed = false;
  bool drains = false;
  Instant since;

  // One Work answers for both kinds of package rollout.
  [[nodiscard]] std::string_view work() const {
    return kind == "NodeWright" ? std::string_view("Skyhook") : kind;
  }
  // It has taken the other's name, and its place in the record.
  [[nodiscard]] bool succeeds(const Holder& other) const {
    return name == other.name && kind != other.kind && work() == other.work();
  }
};

// A node's hold record, read apart from the model so that a mistake there is not repeated here.
struct Record {
  explicit Record(const Object& node);

  [[nodiscard]] bool lists(std::string_view uid) const;

  std::vector<Holder> holders;   // Those that are not done, in turn order.
  bool names_a_skyhook = false;  // Even one that is done.
  Instant since;
  Instant closed_since;  // From any reservation that came before.
  StringMap domains;
  bool takes_share = false;
  bool reserved = false;
  bool yielded = false;
  bool open = false;  // Not yet released.
  bool foreign_cordon = false;
  bool disturbed = false;
  bool evicting = false;
  bool drain_timed_out = false;
};

// A held node stays in the domain of its grant.
[[nodiscard]] std::string domain_of(const Object& node, std::string_view key);

}  // namespace refit::simulation
