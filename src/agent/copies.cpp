#include "agent/copies.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "agent/output.hpp"
#include "agent/tree.hpp"
#include "agent/usage.hpp"

namespace refit::agent {
namespace {

constexpr int copies_kept = 2;
// A copy gets this before it is removed, so that half of one is never taken for a whole.
constexpr std::string_view spent_suffix = ".refit-spent";

struct Copy {
  std::string name;
  std::string package;
  std::string owner;  // The Skyhook's UID.
  std::int64_t generation = 0;
  std::filesystem::file_time_type written;
};

// PACKAGE-VERSION-UID-GENERATION. A package's name has no dot, and a version has one before any hyphen.
std::optional<Copy> copy_named(const std::string& name) {
  static const RE2 pattern(R"(([a-z][-a-z0-9]*?[a-z])-v?\d+(?:\.[-.\w]+)?-)"
                           R"(([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})-(\d+))");
  Copy copy{name};
  if (!RE2::FullMatch(name, pattern, &copy.package, &copy.owner, &copy.generation)) return std::nullopt;
  return copy;
}

// Generations count from 1 again when a Skyhook is made anew, or a NodeWright follows it. Only then is the
// clock asked, and never against the one that is at work.
bool supersedes(const Copy& later, const Copy& earlier, const Copy& current) {
  if (later.package != earlier.package) return false;
  if (later.owner == earlier.owner) return later.generation > earlier.generation;
  return earlier.owner != current.owner && later.written > earlier.written;
}

std::vector<Copy> copies_among(const Path& folder, const std::vector<std::string>& names) {
  std::vector<Copy> copies;
  for (const std::string& name : names) {
    auto copy = copy_named(name);
    std::error_code gone;
    if (!copy || !is_directory(std::filesystem::symlink_status(folder / name, gone))) continue;
    copy->written = std::filesystem::last_write_time(folder / name, gone);
    if (!gone) copies.push_back(std::move(*copy));
  }
  return copies;
}

}  // namespace

Result<> prune_copies(const Path& current) {
  const auto own = copy_named(current.filename());
  if (!own) return {};
  const Directory folder = TRY(open_directory(current.parent_path()));
  const auto names = TRY(list_names(folder));
  const auto copies = copies_among(folder.path, names);

  std::set<std::string> old;
  for (const Copy& copy : copies) {
    const auto is_later = [&](const Copy& other) { return supersedes(other, copy, *own); };
    if (copy.name != own->name && std::ranges::count_if(copies, is_later) >= copies_kept)
      old.insert(copy.name);
  }
  for (const std::string& name : names) {
    if (name.ends_with(spent_suffix) && copy_named(Path(name).stem())) old.insert(name);
  }
  if (old.empty()) return {};

  const auto used = TRY(folders_in_use(old));
  Result<> outcome;  // One that cannot be removed does not keep the others.
  for (const std::string& name : old) {
    const Path path = folder.path / name;
    if (used.contains(name)) {
      say(fmt::format("Keeping the old copy {}, which is in use.", path.string()));
      continue;
    }
    say(fmt::format("Removing the old copy {}.", path.string()));
    const Path spent = name.ends_with(spent_suffix) ? path : Path(path).concat(spent_suffix);
    auto removed = rename_file(path, spent);
    if (removed) removed = remove_tree(spent);
    // The agent of another package may have been quicker.
    if (!removed && removed.error().kind != ErrorKind::NotFound) outcome = removed;
  }
  return outcome;
}

}  // namespace refit::agent
