#pragma once

#include <string>
#include <vector>

#include "agent/commands/attempt.hpp"

// kubeadm, kubelet and kubectl.
namespace refit::agent {

// The file that installing the program replaces: the one in PATH, with links followed.
[[nodiscard]] Result<Path> place_of(const Attempt& attempt, const std::string& name);
// That the image's program runs on this node and, unless `version` is empty, reports it.
[[nodiscard]] Result<> check_in_image(Attempt& attempt, const std::string& name, const std::string& version);
// Warns of those that dpkg or rpm has installed, as it knows nothing of a program from an image.
void warn_of_package_managers(Attempt& attempt, const std::vector<std::string>& names);
// Succeeds only if the programs in PATH then report the version.
[[nodiscard]] Result<> install(Attempt& attempt, const host::Installation& installation,
                               const std::vector<std::string>& names);
// Undoes the installation of that version of the program, unless what was kept is too old to be what it
// replaced.
[[nodiscard]] Result<> put_back(Attempt& attempt, const std::string& name, const std::string& version);

}  // namespace refit::agent
