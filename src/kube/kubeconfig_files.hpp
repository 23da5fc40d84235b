#pragma once

#include <map>
#include <string>

#include "base/json.hpp"

namespace refit::kube {

// One cluster, user or context. The types of its known fields are checked, and its paths are absolute.
struct KubeconfigEntry {
  std::string subject;  // For messages: the file, the sort of entry and its name.
  json::object fields;
  std::string name;
  std::string file;
};

struct Kubeconfig {
  using Entries = std::map<std::string, KubeconfigEntry, std::less<>>;

  std::string source;  // For messages: the files that were tried.
  std::string current_context;
  Entries clusters;
  Entries users;
  Entries contexts;
};

// Reads `explicit_path`, which must exist, or else merges the default files, skipping missing ones. The first
// file to define a name wins it whole.
[[nodiscard]] Result<Kubeconfig> read_kubeconfig(const std::string& explicit_path);

// Replaces the config of a user's auth-provider. As under kubectl, the file loses its comments and layout.
[[nodiscard]] Result<> store_auth_provider(const std::string& path, std::string_view user,
                                           const StringMap& config);
// Whether that could take the file's lock now.
[[nodiscard]] Result<> check_lock(const std::string& path);

}  // namespace refit::kube
