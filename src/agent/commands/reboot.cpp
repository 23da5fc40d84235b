#include "agent/boot.hpp"
#include "agent/commands/actions.hpp"
#include "agent/signals.hpp"
#include "base/file.hpp"

namespace refit::agent {

Result<bool> has_rebooted(const Path& note) {
  if (!TRY(is_present(note))) return false;
  const Boot boot = TRY(present_boot());
  return TRY(read_file(note, 4096)) != boot.text();
}

Result<> reboot_once(Attempt& attempt, const Path& note) {
  const Boot boot = TRY(present_boot());
  if (boot.differs_from(attempt.request().ordered_at_boot) || TRY(has_rebooted(note))) {
    attempt.note("the node has rebooted");
    return {};
  }
  const bool asked_before = TRY(is_present(note));
  TRY(write_file(note, boot.text()));
  auto asked = attempt.run_argvs();
  // A host that is going down may kill the program, or refuse a second request.
  if (!asked && !asked_before && !stop_requested() && attempt.result().exit_code < 128) {
    TRY(remove_tree(note));
    return asked;
  }
  attempt.note("waiting for the node to go down");
  wait_to_be_killed(std::chrono::ceil<std::chrono::seconds>(attempt.time_left()));
  return attempt.end_as(
      host::Outcome::Timeout,
      fmt::format("the node is still up {} s after it was told to reboot{}",
                  attempt.request().timeout_seconds, asked ? "" : "; " + asked.error().message));
}

}  // namespace refit::agent
