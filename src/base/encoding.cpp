#include "base/encoding.hpp"

// OpenSSL 3's newer digest calls read a configuration file and load the modules that it names. The static
// agent must do neither, least of all in a host's root.
#define OPENSSL_API_COMPAT 10101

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
  SHA256_CTX context{};
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &context);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace refit
