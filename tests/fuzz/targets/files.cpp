// Parsers of the files that people write.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "agent/config.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/kubeconfig_files.hpp"
#include "kube/url.hpp"
#include "targets.hpp"

namespace refit::fuzz {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string file_in_memory(std::string_view text) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  require(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) == std::ssize(text));
  return fmt::format("/proc/self/fd/{}", file);
}

bool names_a_file(const kube::Kubeconfig::Entries& entries) {
  return std::ranges::any_of(entries, [](const auto& entry) {
    return std::ranges::any_of(
        std::array{"certificate-authority", "client-certificate", "client-key", "tokenFile"},
        [&](const char* field) { return entry.second.fields.contains(field); });
  });
}

bool fits_one_line(std::string_view text) {
  return text.find_first_of({"\r\n\0", 3}) == std::string_view::npos;
}

// Boost.JSON does not always read back the last digit of a fraction.
bool has_fraction(JsonView view) {
  return view.value().is_double() || std::ranges::any_of(view.items(), has_fraction) ||
         std::ranges::any_of(view.members(), [](const auto& member) { return has_fraction(member.second); });
}

}  // namespace

bool yaml(std::string_view input) {
  const auto documents = parse_yaml(input);
  if (!accepted(documents)) return false;
  for (const json::value& document : *documents) {
    const std::string as_json = to_text(document);
    require(parse_json(as_json).has_value());
    // JSON's 5.0 comes back as 5.
    const auto again = parse_yaml(to_yaml(document));
    require(
        again && again->size() == 1 &&
        (has_fraction(document) ? to_yaml(again->front()) == to_yaml(document) : again->front() == document));
    if (document.is_object() && !has_fraction(document))
      require(parse_yaml(as_json) == std::vector{document});
  }
  if (is_utf8(input) && !input.starts_with(byte_order_mark))
    require(parse_yaml(fmt::format("{}{}", byte_order_mark, input)) == documents);
  return true;
}

// Nothing is connected to, and no program is run.
bool kubeconfig(std::string_view input) {
  const std::string path = file_in_memory(input);
  const auto config = kube::read_kubeconfig(path);
  // The fuzzer must not choose which of this machine's files are opened.
  if (!accepted(config) || names_a_file(config->clusters) || names_a_file(config->users)) return false;
  const auto connection = kube::load_connection({.kubeconfig = path});
  if (!accepted(connection)) return false;
  const auto server = kube::parse_url(connection->server);
  require(server && server->text() == connection->server);
  const kube::Identity& identity = connection->identity;
  require(server->scheme == "https" || (identity.token.value.empty() && identity.basic_auth.empty() &&
                                        identity.client_key.value.empty() && !identity.exec));
  require(!connection->insecure || connection->ca_pem.empty());
  require(fits_one_line(trim(identity.token.value)));
  for (const auto& [header, value] : connection->impersonation) require(fits_one_line(header + value));
  return true;
}

bool package_config(std::string_view input) {
  const auto report = agent::parse_config(input, [](const std::string& path) {
    require(!path.starts_with('/') && !path.contains('\0') &&
            std::ranges::count(split(path, '/'), "..") == 0);
    return true;
  });
  if (!report.faults.empty()) return false;
  // Both become parts of paths on the host.
  for (const std::string& part : {report.config.name, report.config.version})
    require(!part.empty() && part != "." && part != ".." && !part.contains('/') && !part.contains('\0'));
  for (const auto& [mode, steps] : report.config.modes) {
    require(mode.check || steps.empty() || !report.config.scripts({mode.stage, true}).empty());
    for (const agent::Script& step : steps) {
      require(!step.success_codes.empty() && !step.name.contains('/'));
      require(!join(step.arguments, "").contains('\0'));
      for (const auto& [name, value] : step.environment)
        require(!name.contains('=') && !(name + value).contains('\0'));
    }
  }
  return true;
}

}  // namespace refit::fuzz
