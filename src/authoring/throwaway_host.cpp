#include "authoring/throwaway_host.hpp"

#include <algorithm>
#include <cstdlib>

#include "agent/process.hpp"
#include "agent/settings.hpp"
#include "base/agent_env.hpp"
#include "base/text.hpp"

namespace refit::authoring {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view state_folder = "/var/lib/skyhook/test/";
constexpr std::string_view log_folder = "/var/log/skyhook/test/";
using agent::resolver_settings;
constexpr std::size_t most_output_kept = 256 << 10;

// Over the sandbox's files and processes alone. Without SYS_ADMIN, nothing can be mounted or made writable.
constexpr std::array capabilities{"CAP_SYS_CHROOT", "CAP_CHOWN",  "CAP_DAC_OVERRIDE", "CAP_FOWNER",
                                  "CAP_FSETID",     "CAP_SETUID", "CAP_SETGID",       "CAP_KILL"};

Result<AgentRun> run_tool(std::vector<std::string> command) {
  auto environment = agent::own_environment();
  environment.try_emplace("PATH", agent::default_path);
  const auto program = agent::find_program(command.front(), environment);
  if (!program)
    return fail(ErrorKind::NotFound,
                "{} is not on the PATH; `package test` needs bubblewrap and GNU coreutils", command.front());
  command.front() = *program;
  std::string output;
  const auto ending =
      agent::run_program({.arguments = std::move(command), .working_directory = ".", .one_stream = true},
                         [&](int /*stream*/, std::string_view bytes) {
                           output += bytes;
                           if (output.size() > 2 * most_output_kept)
                             output.erase(0, output.size() - most_output_kept);
                         });
  if (!ending.exit_code) return fail(ErrorKind::Unavailable, "{} {}", *program, ending.summary);
  return AgentRun{ending.exit_code == 0, std::move(output)};
}

Result<> run_to_success(std::vector<std::string> command) {
  const AgentRun ran = TRY(run_tool(std::move(command)));
  if (!ran.succeeded) return fail(ErrorKind::Unavailable, "{}", shorten(trim(ran.output), 1000));
  return {};
}

// Everything comes to belong to the caller, who is the sandbox's only user.
Result<> copy_folder(const Path& from, const Path& to) {
  TRY(run_to_success({"cp", "--archive", "--no-preserve=ownership,xattr", "--one-file-system",
                      "--reflink=auto", "--", from / ".", to}));
  return run_to_success({"chmod", "u+rwx", "--", to});
}

// What is written through a link could land anywhere on this machine.
Result<> make_real_directory(const Path& path) {
  std::error_code missing;
  if (!fs::is_directory(fs::symlink_status(path, missing))) TRY(agent::remove_tree(path));
  return agent::make_directory(path, 0755);
}

bool is_the_agents(const std::string& path) {
  return std::ranges::any_of(std::array{state_folder, log_folder}, [&](std::string_view folder) {
    return path.starts_with(folder) || (path.ends_with('/') && folder.starts_with(path));
  });
}

}  // namespace

Result<std::unique_ptr<ThrowawayHost>> ThrowawayHost::make(HostSettings settings) {
  std::error_code error;
  if (!fs::is_directory(settings.root, error))
    return invalid("--root {} is not a directory; unpack a root file system into one",
                   settings.root.string());
  if (fs::equivalent(settings.root, "/", error))
    return invalid("--root is this machine's own; give a small root file system like your nodes'");
  std::string scratch = fs::absolute(fs::temp_directory_path(error), error) / "refit-package-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) return agent::cannot("create", scratch);

  std::unique_ptr<ThrowawayHost> host(new ThrowawayHost(std::move(settings), scratch));
  TRY(about("copying --root", copy_folder(host->settings_.root, host->root())));
  for (const char* mount_point : {"proc", "dev"}) TRY(make_real_directory(host->root() / mount_point));
  return host;
}

ThrowawayHost::~ThrowawayHost() {
  std::ignore = run_to_success({"chmod", "--recursive", "u+rwX", "--", scratch_});
  std::ignore = agent::remove_tree(scratch_);
}

Result<> ThrowawayHost::deliver(const Path& package, const StringMap& files) {
  ++generation_;
  TRY(about("copying the package", copy_folder(package, delivery())));
  // A pod's first container leaves these out.
  std::error_code error;
  for (const Path& item : std::vector<Path>(fs::directory_iterator(delivery(), error), {})) {
    if (item.filename().string().starts_with('.')) TRY(agent::remove_tree(item));
  }
  for (const char* folder : {"configmaps", "node-metadata"}) TRY(make_real_directory(delivery() / folder));
  for (const auto& [path, content] : files) TRY(agent::write_file(delivery() / path, content));
  return {};
}

std::vector<std::string> ThrowawayHost::sandbox_command() const {
  std::vector<std::string> command{"bwrap"};
  const auto add = [&](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
  add({"--unshare-all", "--unshare-user", "--disable-userns", "--uid", "0", "--gid", "0", "--hostname",
       "test-node"});
  add({"--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"});
  for (const char* capability : capabilities) add({"--cap-add", capability});
  add({"--ro-bind", settings_.agent, "/refit-agent", "--ro-bind", delivery(), "/skyhook-package"});
  // If the caller is root, the kernel would otherwise take the sandbox's word for its own settings.
  add({"--bind", root(), "/root", "--dev", "/root/dev", "--proc", "/root/proc", "--remount-ro",
       "/root/proc"});
  if (settings_.network) add({"--share-net", "--ro-bind", resolver_settings, resolver_settings});

  auto environment = settings_.environment;
  const auto set = [&](std::string_view name, std::string_view value) {
    environment[std::string(name)] = value;
  };
  set(agent_env::root_dir, state_folder);
  set(agent_env::log_dir, log_folder);
  set(agent_env::resource_id, fmt::format("test-0-{}_package_0.0.0", generation_));
  set(agent_env::node_order, "0");
  set(agent_env::copy_resolv, settings_.network ? "true" : "false");
  // Logs are named by the second, so the agent would wait for the next before each script.
  set("SKYHOOK_AGENT_WRITE_LOGS", "false");
  for (const auto& [name, value] : environment) add({"--setenv", name, value});
  add({"--", "/refit-agent"});
  return command;
}

Result<AgentRun> ThrowawayHost::run(agent::Mode mode) const {
  auto command = sandbox_command();
  command.insert(command.end(),
                 {name_of(mode), "/root", fmt::format("{}package-{}", state_folder, generation_)});
  AgentRun ran = TRY(run_tool(std::move(command)));
  if (!ran.succeeded && ran.output.starts_with("bwrap: "))
    return fail(
        ErrorKind::Unavailable,
        "the sandbox cannot start, so nothing was run. It needs bubblewrap 0.8 and user namespaces: {}",
        trim(ran.output));
  return ran;
}

Result<Snapshot> ThrowawayHost::snapshot(const Snapshot& earlier) const {
  const auto is_left_out = [&](const std::string& path) {
    return is_the_agents(path) || (settings_.network && path == resolver_settings);
  };
  return Snapshot::take(root(), is_left_out, earlier);
}

}  // namespace refit::authoring
