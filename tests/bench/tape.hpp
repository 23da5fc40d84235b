#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "base/time.hpp"

// All that an engine heard while it ran against a simulated cluster. The engine is deterministic, so a second
// one that is played the tape does the same work, in a process that holds no cluster.
namespace refit::bench {

// One turn of the loop, or a caption.
struct Cue {
  enum class Kind : std::int64_t {
    Phase,   // The text is the name of the phase that begins.
    Start,   // The engine is made.
    Timer,   // A delay is over.
    Data,    // The text is part of a watch.
    Reply,   // The text is the body.
    Scrape,  // The metrics are read.
  };

  Kind kind = Kind::Phase;
  Instant time;
  std::int64_t call = 0;        // The engine's timers and requests are numbered together, from 0.
  std::int64_t calls_made = 0;  // Before this turn. It shows that the second engine is still in step.
  std::int64_t status = 0;
  std::size_t text_bytes = 0;
};

inline void write_cue(Cue cue, std::string_view text) {
  cue.text_bytes = text.size();
  std::fwrite(&cue, sizeof cue, 1, stdout);
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stdout);
}

// False at the end of the tape.
[[nodiscard]] inline bool read_cue(Cue& cue, std::string& text) {
  if (std::fread(&cue, sizeof cue, 1, stdin) != 1) return false;
  text.resize(cue.text_bytes);
  return std::fread(text.data(), 1, text.size(), stdin) == text.size();
}

}  // namespace refit::bench
