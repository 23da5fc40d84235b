// Keeps Debian's static libraries from assuming that they run on Debian.

#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <array>

namespace {

// The machine's nsswitch.conf and openssl.cnf may name modules. Those are built for its own C library, and
// loading one can crash this program.
[[gnu::constructor]] void load_no_modules() {
  __nss_configure_lookup("hosts", "files dns");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace

// The linker sends OpenSSL here for the authorities to trust when a kubeconfig names none. SSL_CERT_FILE and
// SSL_CERT_DIR overrule these.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __wrap_X509_get_default_cert_file() {
  static constexpr std::array bundles{
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, NixOS
      "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat, Amazon Linux
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
      "/etc/ssl/ca-bundle.pem",                             // SUSE
      "/etc/ssl/cert.pem",                                  // Alpine
  };
  for (const char* bundle : bundles) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return bundles.front();
}

extern "C" const char* __wrap_X509_get_default_cert_dir() { return "/etc/ssl/certs"; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
