#include "agent/commands/binaries.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <ranges>

#include "base/text.hpp"
#include "base/version.hpp"

namespace refit::agent {
namespace {

host::Argv version_query(const std::string& name) {
  if (name == "kubeadm") return {name, "version", "-o", "short"};  // "v1.34.3"
  if (name == "kubectl") return {name, "version", "--client"};     // "Client Version: v1.34.3\nKustomize..."
  return {name, "--version"};                                      // "Kubernetes v1.34.3"
}

Result<std::string> version_from(Attempt& attempt, const host::Argv& query,
                                 const Directory* directory = nullptr) {
  static const RE2 first_version(R"((v\d+\.\d+\.\d+\S*))");
  const std::string answer = TRY(attempt.ask(query, directory));
  std::string reported = "no version";
  RE2::PartialMatch(answer, first_version, &reported);
  return reported;
}

Result<> expect_version(Attempt& attempt, const std::string& name, const std::string& version,
                        const Directory* directory = nullptr) {
  const std::string reported = TRY(version_from(attempt, version_query(name), directory));
  if (version.empty() || reported == version) return {};
  return invalid("{} reports {}, not {}", name, reported, version);
}

std::int64_t minor_of(const std::string& version) {
  const auto parsed = Version::parse(version);
  return parsed ? parsed->numbers()[1] : 0;
}

Path previous_of(const Path& place) { return place.string() + ".refit-previous"; }

// A copy, since the admin's command may write into the file. One that cannot be told from other programs,
// such as Snap's, is not Refit's to put back.
Result<> keep_before_command(Attempt& attempt, const std::string& name, const std::string& version) {
  const auto place = place_of(attempt, name);
  if (!place || !TRY(is_present(*place)) || expect_version(attempt, name, version)) return {};
  const Directory directory = TRY(open_directory(place->parent_path()));
  return copy_file(directory, place->filename(), previous_of(*place), 0755);
}

std::string_view manager_of(Attempt& attempt, const Path& file) {
  if (attempt.ask({"dpkg-query", "--search", file})) return "dpkg";
  return attempt.ask({"rpm", "--query", "--file", file}) ? "rpm" : "";
}

Result<> install_from_image(Attempt& attempt, const std::string& name, const std::string& version) {
  // Also keeps a second attempt from taking the new program for the old one.
  if (expect_version(attempt, name, version)) {
    attempt.note(fmt::format("{} is at {} already", name, version));
    return {};
  }
  const Path place = TRY(place_of(attempt, name));
  if (TRY(is_present(place))) TRY(replace_with_hard_link(previous_of(place), place));
  TRY(copy_file(*attempt.image(), name, place, 0755));
  attempt.note(fmt::format("installed {} {} as {}", name, version, place.string()));
  return {};
}

}  // namespace

Result<Path> place_of(const Attempt& attempt, const std::string& name) {
  const auto found = attempt.locate(name);
  // Workers often have no kubectl.
  if (!found && name == "kubectl") return TRY(attempt.locate("kubelet")).replace_filename(name);
  Path place = TRY(found ? resolve_links(*found) : found);
  // Snap and BusyBox link many names to one program.
  if (!place.filename().string().contains(name)) {
    return invalid("{} is a link to {}, which may serve other programs too; install with binaries.command",
                   found->string(), place.string());
  }
  return place;
}

Result<> check_in_image(Attempt& attempt, const std::string& name, const std::string& version) {
  const host::Binaries& binaries = *attempt.request().command.binaries();
  const auto check = [&]() -> Result<> {
    if (!attempt.image()) return std::unexpected(attempt.image().error());
    if (faccessat(attempt.image()->descriptor.get(), name.c_str(), X_OK, 0) != 0) return cannot("run", name);
    return expect_version(attempt, name, version, &*attempt.image());
  };
  return about(fmt::format("binaries.image {}, in {}", binaries.image, binaries.path), check());
}

void warn_of_package_managers(Attempt& attempt, const std::vector<std::string>& names) {
  std::vector<std::string> owned;
  for (const std::string& name : names) {
    const auto place = place_of(attempt, name);
    const std::string_view manager = place ? manager_of(attempt, *place) : "";
    if (!manager.empty()) owned.push_back(fmt::format("{} belongs to {}", place->string(), manager));
  }
  if (owned.empty()) return;
  attempt.warn(join(owned, ", ") +
               ", which will go on listing the old version and may overwrite the new; hold the packages, or "
               "install with binaries.command");
}

Result<> install(Attempt& attempt, const host::Installation& installation,
                 const std::vector<std::string>& names) {
  const auto& [version, binaries] = installation;
  if (binaries.image.empty()) {
    if (names.front() == "kubelet") TRY(keep_before_command(attempt, names.front(), version));
    TRY(attempt.run(binaries.command, {{"REFIT_COMPONENTS", join(names, " ")}, {"REFIT_VERSION", version}}));
  } else {
    for (const std::string& name : names) TRY(check_in_image(attempt, name, version));
    warn_of_package_managers(attempt, names);
    // The first goes last, so that a failure leaves no kubelet in place that has not been tried.
    for (const std::string& name : names | std::views::reverse)
      TRY(install_from_image(attempt, name, version));
  }
  for (const std::string& name : names) {
    TRY(about("after the installation", expect_version(attempt, name, version)));
  }
  return {};
}

Result<> put_back(Attempt& attempt, const std::string& name, const std::string& version) {
  const Path place = TRY(place_of(attempt, name));
  const Path previous = previous_of(place);
  if (!TRY(is_present(previous))) return fail(ErrorKind::NotFound, "the node has no {}", previous.string());
  // It may be from an earlier upgrade, with others made by other means since.
  auto query = version_query(name);
  query.front() = previous;
  if (const std::string kept = TRY(version_from(attempt, query)); minor_of(kept) + 1 < minor_of(version))
    return invalid("{} is {}, which is too old to be the one that {} replaced", previous.string(), kept,
                   version);
  TRY(rename_file(previous, place));
  attempt.note(fmt::format("put {} back as {}", previous.string(), place.string()));
  return {};
}

}  // namespace refit::agent
