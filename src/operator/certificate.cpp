#include "operator/certificate.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "base/text.hpp"

namespace refit::op {
namespace {

template <auto release>
struct Releaser {
  void operator()(auto* owned) const { release(owned); }
};
template <typename T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;
using Bio = Owned<BIO, BIO_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

// OpenSSL leaves failures in a queue, where the next TLS call on this thread would find them.
struct ErrorQueueGuard {
  ~ErrorQueueGuard() { ERR_clear_error(); }
};

void free_stack(STACK_OF(X509) * stack) { sk_X509_free(stack); }

int refuse_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return 0; }

Bio reading(std::string_view pem) {
  return Bio(BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())));
}

std::vector<Certificate> read_certificates(std::string_view pem) {
  const Bio bio = reading(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, refuse_password, nullptr)) {
    certificates.emplace_back(next);
  }
  return certificates;
}

template <typename Write>
std::string written(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  invariant(write(bio.get()) == 1, "OpenSSL writes PEM");
  char* text = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string to_pem(const Certificate& certificate) {
  return written([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate.get()); });
}

Instant to_instant(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return Instant(std::chrono::seconds(timegm(&fields)));
}

Instant expiry_of(const Certificate& certificate) {
  return to_instant(X509_get0_notAfter(certificate.get()));
}

struct Holder {
  Key key{EVP_EC_gen("P-256")};
  Certificate certificate{X509_new()};
};

// `issuer` may be `holder` itself. Extensions are in OpenSSL's configuration syntax.
void certify(const Holder& holder, const Holder& issuer, const std::string& role, Instant now,
             std::initializer_list<std::pair<int, std::string>> extensions) {
  X509* certificate = holder.certificate.get();
  std::uint64_t serial = 0;
  invariant(holder.key && RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1,
            "OpenSSL makes keys and random numbers");
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial);
  const auto seconds = [](Instant time) { return std::chrono::system_clock::to_time_t(time); };
  ASN1_TIME_set(X509_getm_notBefore(certificate), seconds(now - 5min));
  ASN1_TIME_set(X509_getm_notAfter(certificate), seconds(now - 5min + std::chrono::days(365)));
  // The serial keeps an old and a new authority apart while both are trusted.
  const std::string name = fmt::format("Refit {} {:016x}", role, serial);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()));
  X509_set_pubkey(certificate, holder.key.get());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    invariant(extension && X509_add_ext(certificate, extension.get(), -1) == 1,
              "OpenSSL accepts our extensions");
  }
  invariant(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0, "OpenSSL signs");
}

}  // namespace

Certificates issue_certificates(const std::vector<std::string>& names, Instant now) {
  const Holder authority;
  certify(authority, authority, "authority", now,
          {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
           {NID_key_usage, "critical,keyCertSign"},
           {NID_subject_key_identifier, "hash"}});
  const Holder server;
  certify(server, authority, "server", now,
          {{NID_basic_constraints, "critical,CA:FALSE"},
           {NID_key_usage, "critical,digitalSignature"},
           {NID_ext_key_usage, "serverAuth"},
           {NID_authority_key_identifier, "keyid"},
           {NID_subject_alt_name, "DNS:" + join(names, ",DNS:")}});
  const std::string key = written([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, server.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  return {to_pem(authority.certificate), {to_pem(server.certificate), key}};
}

Result<Instant> check_certificates(const Certificates& certificates, const std::vector<std::string>& names,
                                   Instant now) {
  const ErrorQueueGuard guard;
  const auto chain = read_certificates(certificates.pair.certificate);
  if (chain.empty()) return invalid("tls.crt holds no certificate");
  X509* leaf = chain.front().get();
  const Key key(
      PEM_read_bio_PrivateKey(reading(certificates.pair.key).get(), nullptr, refuse_password, nullptr));
  if (!key || X509_check_private_key(leaf, key.get()) != 1)
    return invalid("tls.key is not the key of tls.crt");
  for (const auto& name : names) {
    if (X509_check_host(leaf, name.data(), name.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) != 1) {
      return invalid("tls.crt is not for {}", name);
    }
  }
  if (expiry_of(chain.front()) <= now) return invalid("tls.crt has expired");
  if (!vouches_for(without_expired(certificates.authorities, now), certificates.pair.certificate)) {
    return invalid("ca.crt holds no unexpired authority of tls.crt");
  }
  return expiry_of(chain.front());
}

bool vouches_for(std::string_view authorities, std::string_view certificate) {
  const ErrorQueueGuard guard;
  const auto chain = read_certificates(certificate);
  if (chain.empty()) return false;
  const Owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  for (const auto& authority : read_certificates(authorities))
    X509_STORE_add_cert(trusted.get(), authority.get());
  // As in Go, any certificate of the bundle is an anchor, whether or not it is self-signed.
  X509_STORE_set_flags(trusted.get(), X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME);
  const Owned<STACK_OF(X509), free_stack> presented(sk_X509_new_null());
  for (const auto& link : chain) sk_X509_push(presented.get(), link.get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> verification(X509_STORE_CTX_new());
  return X509_STORE_CTX_init(verification.get(), trusted.get(), chain.front().get(), presented.get()) == 1 &&
         X509_verify_cert(verification.get()) == 1;
}

std::string without_expired(std::string_view authorities, Instant now) {
  const ErrorQueueGuard guard;
  auto kept = read_certificates(authorities);
  if (std::erase_if(kept, [&](const Certificate& authority) { return expiry_of(authority) <= now; }) == 0) {
    return std::string(authorities);
  }
  std::string pem;
  for (const auto& authority : kept) pem += to_pem(authority);
  return pem;
}

}  // namespace refit::op
