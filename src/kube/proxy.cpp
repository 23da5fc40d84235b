#include "kube/proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "base/text.hpp"

namespace refit::kube {
namespace {

// IPv4 is kept in its IPv6 form, ::ffff:a.b.c.d.
struct Address {
  std::array<unsigned char, 16> bytes{};

  static std::optional<Address> parse(std::string_view text) {
    const std::string whole = fmt::format("{}{}", text.contains(':') ? "" : "::ffff:", text);
    Address address;
    if (!text.contains(':') && !text.contains('.')) return std::nullopt;
    if (inet_pton(AF_INET6, whole.c_str(), address.bytes.data()) != 1) return std::nullopt;
    return address;
  }

  [[nodiscard]] bool shares_prefix(const Address& other, unsigned bits) const {
    for (unsigned bit = 0; bit < bits; ++bit) {
      if (((bytes.at(bit / 8) ^ other.bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
    }
    return true;
  }

  bool operator==(const Address&) const = default;
};

bool is_in_network(const Address& address, std::string_view cidr) {
  constexpr unsigned ipv4_prefix = 96;
  static const Address any_ipv4 = Address::parse("0.0.0.0").value_or(Address{});
  const auto parts = split(cidr, '/');
  const auto network = Address::parse(parts.front());
  if (parts.size() != 2 || !network) return false;
  std::uint8_t length = 0;
  const auto* last = std::to_address(parts[1].end());
  const auto [end, error] = std::from_chars(std::to_address(parts[1].begin()), last, length);
  if (error != std::errc() || end != last) return false;
  const unsigned bits = length + (cidr.contains(':') ? 0 : ipv4_prefix);
  // A network such as ::/0 holds no IPv4 address.
  if (bits > 128 || (bits < ipv4_prefix && address.shares_prefix(any_ipv4, ipv4_prefix))) return false;
  return address.shares_prefix(*network, bits);
}

std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

// Whether one entry of NO_PROXY names the host. Both are in lower case.
bool is_exempt(std::string_view entry, std::string_view host, std::string_view port) {
  if (entry == "*") return true;
  const auto address = Address::parse(host);
  if (entry.contains('/')) return address && is_in_network(*address, entry);

  const auto colon = entry.rfind(':');
  if (std::ranges::count(entry, ':') == 1 || (entry.starts_with('[') && entry.contains("]:"))) {
    if (const auto wanted = entry.substr(colon + 1); !wanted.empty() && wanted != port) return false;
    entry = without_brackets(entry.substr(0, colon));
  }
  if (const auto named = Address::parse(entry); named || address) return named == address;
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && (host == entry || host.ends_with(fmt::format(".{}", entry)));
}

bool is_loopback(std::string_view host) {
  const auto address = Address::parse(host);
  return address ? is_in_network(*address, "127.0.0.0/8") || is_in_network(*address, "::1/128")
                 : host == "localhost";
}

std::string proxy_variable(const std::string& upper_case_name) {
  for (const auto& name : {upper_case_name, lower_case(upper_case_name)}) {
    if (const char* value = std::getenv(name.c_str()); value != nullptr && *value != '\0') return value;
  }
  return {};
}

std::string as_url(std::string proxy) {
  // Go takes the last @ to end a password, and libcurl the first.
  for (auto at = proxy.find('@'); at != proxy.rfind('@'); at = proxy.find('@')) proxy.replace(at, 1, "%40");
  const auto scheme_end = proxy.find("://");
  if (scheme_end == std::string::npos) return "http://" + proxy;
  return lower_case(proxy.substr(0, scheme_end)) + proxy.substr(scheme_end);
}

}  // namespace

std::string proxy_from_environment(const Url& server) {
  const bool tls = server.scheme == "https";
  const std::string proxy = proxy_variable(tls ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty() || is_loopback(without_brackets(server.host))) return {};

  const std::string host = lower_case(without_brackets(server.host));
  const std::string port = !server.port.empty() ? server.port : tls ? "443" : "80";
  const std::string exemptions = lower_case(proxy_variable("NO_PROXY"));
  for (const auto entry : split(exemptions, ',')) {
    if (is_exempt(trim(entry), host, port)) return {};
  }
  return as_url(proxy);
}

}  // namespace refit::kube
