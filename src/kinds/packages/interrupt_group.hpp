#pragma once

#include <deque>

#include "kinds/packages/skyhook_pass.hpp"

// Skyhooks of one interrupt group. Each is a holder in its own right, and one at a time leads. When all are
// configured, the one with the strongest interrupt runs it for the others too.
namespace refit::packages {

[[nodiscard]] inline bool are_fellows(const Skyhook& one, const Skyhook& other) {
  return !one.interrupt_group.empty() && one.interrupt_group == other.interrupt_group;
}

// group_turns.cpp
// Chooses each group's leader, and puts the others behind it. Members must already be behind any Skyhook
// outside their group that goes first.
void line_up_groups(std::deque<SkyhookPass>& works);

// shared_interrupts.cpp
// For the package whose interrupt has just begun.
void share_interrupt(SkyhookPass& work, const Package& package);
// For the pod of an interrupt that has succeeded, before its entry says so.
void note_shared_interrupt(SkyhookPass& work, const Package& package, const model::PackagePod& pod);
// Passes such a result on to those that share it, so that one patch stores it for all.
void settle_shared_interrupts(std::deque<SkyhookPass>& works);

}  // namespace refit::packages
