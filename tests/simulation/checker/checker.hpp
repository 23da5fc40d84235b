#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "work.hpp"

namespace refit::simulation {

// Judges each write of an operator's as it is stored, by what has really happened in the world. It demands
// nothing that the sender could not have known: a fact counts against a write only if it held throughout,
// from the last thing that the sender had heard of it until now.
class Checker {
 public:
  Checker(Scene& scene, Works& works);
  Checker(const Checker&) = delete;

  // Whoever placed the cordon, Refit is not to lift it.
  [[nodiscard]] bool is_admins_cordon(const std::string& node) const;
  // Promise 1, once all is quiet.
  void check_reserve() const;
  // Promise 8: something of a hold's that is still on a node, or nothing.
  [[nodiscard]] std::string leftover() const;

 private:
  enum class Owner { Nobody, Refit, Admin };

  struct Grant {
    std::shared_ptr<const Sending> sending;
    Object node;  // As it was before.
    bool skips_policies = false;
    bool unproven = false;        // It came from a deposed leader, and nothing has been done under it yet.
    bool is_returned = false;     // By a person, which waives the release checks.
    std::set<std::string> users;  // The holders that have begun something that needs it.
  };

  struct NodeFacts {
    Owner cordon = Owner::Nobody;
    bool cordon_replaced = false;  // The admin placed it in the middle of a hold.
    std::optional<Grant> grant;
    int yields = 0;  // Since it last had no record.
  };

  class Admission;

  void on_change(const sim::Change& change);
  void on_node(const sim::Change& change);
  void note_cordon(const sim::Change& change, const Record& after);
  [[nodiscard]] Work& work_of(const Holder& holder) const { return *works_.find(holder.work())->second; }

  // Promise 1.
  void check_grant(const sim::Change& change, const Record& before, const Holder& holder);
  void check_late_grant(const std::string& node);
  void check_first_touch(const sim::Change& change, const Record& before, const Record& after);
  // line.cpp: promises 1, 2 and 8, for nodes that make way, and for those that go together.
  void check_making_way(const sim::Change& change, const Record& before, const Record& after);
  void check_peers(const Object& node, const Holder& holder, bool begins_drain);
  // Promises 2 and 3.
  void check_eviction(const Object& pod);
  void check_guarded_stayers(const std::string& node);
  void check_use(const Use& use);
  [[nodiscard]] Version check_fresh_read(const Use& use, const std::map<std::string, Sending::Read>& reads);
  // Promise 4.
  void check_uncordon(const sim::Change& change, const Record& before);

  Scene& scene_;
  Works& works_;
  std::map<std::string, NodeFacts, std::less<>> nodes_;
  std::map<std::string, Version, std::less<>> bound_;  // When each pod came to its node, by UID.
};

}  // namespace refit::simulation
