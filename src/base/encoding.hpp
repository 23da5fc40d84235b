#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace refit {

// The standard alphabet, padded.
[[nodiscard]] std::string base64_encode(std::string_view bytes);
[[nodiscard]] Result<std::string> base64_decode(std::string_view text);

// In lower-case hex.
[[nodiscard]] std::string sha256_hex(std::string_view bytes);

}  // namespace refit
