#include "base/encoding.hpp"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>

namespace refit {

std::string base64_encode(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

Result<std::string> base64_decode(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return invalid("not valid base64");
  return bytes;
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace refit
