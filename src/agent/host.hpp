#pragma once

#include "agent/files.hpp"
#include "agent/invocation.hpp"
#include "agent/settings.hpp"

namespace refit::agent {

// The agent makes the host's root its own at the start. From then on every path, and every link along it,
// means what it means to the host, and none can lead into the container by mistake.
struct Host {
  Descriptor container_root;  // The way back, for scripts that do not run on the host.
  Path root_mount;
  Path copy_directory;
};

// Changes this process's root.
[[nodiscard]] Result<> enter_root(const Path& root_mount);
// The same for a package. It brings along what the host is to get from the container: the resolver's
// settings if they are asked for, and the package if the host has no copy.
[[nodiscard]] Result<Host> enter_host(const Invocation& invocation, const Settings& settings);

// Puts on disk what programs have written to the system's own file systems. It comes before any record that
// their work is done, or a power cut could keep the record and lose the work.
[[nodiscard]] Result<> sync_system();

}  // namespace refit::agent
