#pragma once

#include <string>
#include <string_view>

#include "agent/files.hpp"

namespace refit::agent {

// One line of the agent's own, unbuffered so that it keeps its place among the output of scripts.
void say(std::string_view line);
void warn(std::string_view line);

// The end of a program's output, in bounded memory.
class OutputTail {
 public:
  static constexpr std::size_t max_lines = 20;
  static constexpr std::size_t max_bytes = 2048;

  void append(std::string_view bytes);
  // The last lines that are not blank, safe to display, each preceded by a newline.
  [[nodiscard]] std::string lines() const;

 private:
  std::string bytes_;
};

// Where a container says why it failed. The kubelet puts that in the pod's status, for the operator to show.
class TerminationLog {
 public:
  // The kubelet shares 12 KiB among a pod's containers, and a stage's pod has four.
  static constexpr std::size_t max_bytes = 3072;

  // Opens the container's file, which is out of reach from the host's root. Outside a pod there is none.
  TerminationLog();
  void write(std::string_view message) const;
  void write_verbatim(std::string_view text) const;

 private:
  Descriptor file_;
};

}  // namespace refit::agent
