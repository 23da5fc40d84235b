#include "kube/kubeconfig_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace refit::kube {
namespace {

constexpr std::size_t max_kubeconfig_bytes = std::size_t{16} << 20;

std::optional<json::kind> kubeconfig_field_type(std::string_view field) {
  static const std::map<json::kind, std::set<std::string_view>> fields{
      {json::kind::string,
       {"apiVersion",
        "as",
        "as-uid",
        "certificate-authority",
        "certificate-authority-data",
        "client-certificate",
        "client-certificate-data",
        "client-key",
        "client-key-data",
        "cluster",
        "command",
        "installHint",
        "interactiveMode",
        "password",
        "proxy-url",
        "server",
        "tls-server-name",
        "token",
        "tokenFile",
        "user",
        "username"}},
      {json::kind::bool_, {"disable-compression", "insecure-skip-tls-verify", "provideClusterInfo"}},
      {json::kind::array, {"args", "as-groups", "env", "extensions"}},
      {json::kind::object, {"as-user-extra", "auth-provider", "exec"}}};
  for (const auto& [type, names] : fields) {
    if (names.contains(field)) return type;
  }
  return std::nullopt;
}

Result<> require_type(std::string_view field, JsonView value, json::kind type) {
  if (!value || value.value().kind() == type) return {};
  switch (type) {
    case json::kind::string: return invalid("{} must be a string; put it in quotes", field);
    case json::kind::bool_: return invalid("{} must be true or false", field);
    case json::kind::array: return invalid("{} must be a list", field);
    default: return invalid("{} must be a map", field);
  }
}

Result<> check_field_types(JsonView fields) {
  for (const auto& [field, value] : fields.members()) {
    if (const auto type = kubeconfig_field_type(field)) TRY(require_type(field, value, *type));
  }
  for (const char* field : {"args", "as-groups"}) {
    for (const JsonView item : fields[field].array()) {
      TRY(require_type(fmt::format("each of {}", field), item, json::kind::string));
    }
  }
  for (const JsonView variable : fields["env"].array()) {
    TRY(require_type("each value in env", variable["value"], json::kind::string));
  }
  return fields["exec"] ? about("exec", check_field_types(fields["exec"])) : Result<>();
}

void resolve_paths(json::object& fields, const std::filesystem::path& folder) {
  const auto resolve = [&](json::value* path) {
    if (path != nullptr && !JsonView(*path).text().empty())
      *path = (folder / JsonView(*path).text()).string();
  };
  for (const char* field : {"certificate-authority", "client-certificate", "client-key", "tokenFile"}) {
    resolve(fields.if_contains(field));
  }
  // A command without a slash is looked up in PATH.
  json::value* exec = fields.if_contains("exec");
  if (exec != nullptr && JsonView(*exec)["command"].text().contains('/')) resolve(&exec->at("command"));
}

// `sort` is cluster, user or context.
Result<> merge_entries(Kubeconfig::Entries& merged, JsonView root, const std::string& sort,
                       const std::string& path) {
  const std::string plural = sort + "s";
  TRY(require_type(plural, root[plural], json::kind::array));
  std::set<std::string_view> seen;
  for (const JsonView item : root[plural].array()) {
    TRY(require_type("each of " + plural, item, json::kind::object));
    TRY(require_type("each name in " + plural, item["name"], json::kind::string));
    const std::string_view name = item["name"].text();
    const std::string subject = fmt::format("{} \"{}\"", sort, shorten(name, 200));
    if (!seen.insert(name).second) return invalid("{} is defined twice; remove or rename one", subject);
    TRY(about(subject, require_type(sort, item[sort], json::kind::object)));
    TRY(about(subject, check_field_types(item[sort])));
    KubeconfigEntry entry{fmt::format("kubeconfig {}: {}", path, subject), item[sort].object(),
                          std::string(name), path};
    std::error_code unknown_folder;  // Paths then stay relative to the working directory.
    resolve_paths(entry.fields, std::filesystem::absolute(path, unknown_folder).parent_path());
    merged.emplace(name, std::move(entry));
  }
  return {};
}

Result<> merge_file(Kubeconfig& merged, const std::string& path, std::string_view text) {
  const auto documents = TRY(parse_yaml(text));
  if (documents.empty()) return {};
  const JsonView root = documents.front();  // kubectl, too, reads only the first.
  TRY(require_type("the top level", root, json::kind::object));
  if (root["kind"] && root["kind"].text() != "Config") {
    return invalid("kind is \"{}\", not Config; this is not a kubeconfig",
                   shorten(root["kind"].scalar(), 80));
  }
  TRY(require_type("current-context", root["current-context"], json::kind::string));
  if (merged.current_context.empty()) merged.current_context = root["current-context"].text();
  TRY(merge_entries(merged.clusters, root, "cluster", path));
  TRY(merge_entries(merged.users, root, "user", path));
  return merge_entries(merged.contexts, root, "context", path);
}

std::vector<std::string> default_kubeconfig_paths() {
  std::vector<std::string> paths;
  const char* listed = std::getenv("KUBECONFIG");
  for (const auto path : split(listed != nullptr ? listed : "", ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  const char* home = std::getenv("HOME");
  if (paths.empty() && home != nullptr) paths.push_back(fmt::format("{}/.kube/config", home));
  return paths;
}

Result<> rewrite_auth_provider(const std::string& path, std::string_view user, const StringMap& config) {
  const auto before = TRY(read_file(path, max_kubeconfig_bytes));
  auto documents = TRY(parse_yaml(before));
  const auto users = documents.empty() ? std::vector<JsonView>() : JsonView(documents[0])["users"].items();
  const auto found = std::ranges::find(users, user, [](JsonView each) { return each["name"].text(); });
  if (found == users.end() || !(*found)["user"]) return invalid("the user is no longer there");
  auto& entry = documents[0].at("users").at(found - users.begin()).as_object();
  object_at(entry, {"user", "auth-provider"})["config"] = to_json(config);

  // In place, so that its owner, mode and links stay; and cut only afterwards, so that it is never empty.
  const std::string text = to_yaml(documents[0]);
  std::fstream file(path, std::ios::in | std::ios::out);
  if (!(file << text << std::flush) || truncate(path.c_str(), std::ssize(text)) != 0)
    return invalid("cannot write it: {}", std::strerror(errno));
  return {};
}

Result<> with_lock(const std::string& path, const std::function<Result<>()>& work) {
  const std::string lock = path + ".lock";  // kubectl's.
  const int held = open(lock.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0);
  if (held < 0) return invalid("cannot create {}: {}", lock, std::strerror(errno));
  close(held);
  auto outcome = work();
  unlink(lock.c_str());
  return outcome;
}

}  // namespace

Result<> check_lock(const std::string& path) {
  return with_lock(path, [] { return Result<>(); });
}

Result<> store_auth_provider(const std::string& path, std::string_view user, const StringMap& config) {
  return with_lock(path, [&] { return rewrite_auth_provider(path, user, config); });
}

Result<Kubeconfig> read_kubeconfig(const std::string& explicit_path) {
  const auto paths = explicit_path.empty() ? default_kubeconfig_paths() : std::vector{explicit_path};
  Kubeconfig merged{.source = paths.empty() ? "kubeconfig" : "kubeconfig " + join(paths, ":")};
  for (const auto& path : paths) {
    const auto text = about("kubeconfig", read_file(path, max_kubeconfig_bytes));
    if (!text && text.error().kind == ErrorKind::NotFound && explicit_path.empty()) continue;
    if (!text) return std::unexpected(text.error());
    TRY(about("kubeconfig " + path, merge_file(merged, path, *text)));
  }
  return merged;
}

}  // namespace refit::kube
