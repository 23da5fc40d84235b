#pragma once

#include <map>
#include <source_location>
#include <string_view>

#include "base/result.hpp"

namespace refit::fuzz {

// Gives any bytes to a parser, and ends the process unless the parser's laws hold. True if the input was
// accepted, which every seed must be: one that is refused at once leads the fuzzer nowhere.
using Target = bool (*)(std::string_view input);

// By name. Each has its seeds in seeds/NAME.
[[nodiscard]] const std::map<std::string_view, Target>& targets();

bool version(std::string_view input);
bool quantity(std::string_view input);
bool duration(std::string_view input);
bool timestamp(std::string_view input);
bool selector(std::string_view input);
bool glob(std::string_view input);

bool node_state(std::string_view input);
bool hold(std::string_view input);
bool package_record(std::string_view input);
bool upgrade_record(std::string_view input);
bool step_label(std::string_view input);
bool command_request(std::string_view input);
bool command_result(std::string_view input);
bool schedule(std::string_view input);

bool yaml(std::string_view input);
bool kubeconfig(std::string_view input);
bool package_config(std::string_view input);

bool server_json(std::string_view input);
bool watch(std::string_view input);
bool admission(std::string_view input);

void require(bool holds, std::source_location where = std::source_location::current());

// Whether the result has a value. An error must say something, and not grow with the input.
template <typename T>
[[nodiscard]] bool accepted(const Result<T>& result) {
  require(result || (!result.error().message.empty() && result.error().message.size() < 1000));
  return result.has_value();
}

[[nodiscard]] bool is_utf8(std::string_view text);

}  // namespace refit::fuzz
