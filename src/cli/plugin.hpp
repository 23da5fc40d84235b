#pragma once

#include <span>
#include <string>

#include "cli/context.hpp"

namespace refit::cli {

// Runs one command line, without the program's name, and gives the exit code.
[[nodiscard]] int run_plugin(std::span<const std::string> words, Terminal terminal, Backend& backend);

}  // namespace refit::cli
