#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

// The commands of an Operation, and what the operator and the agent say to each other about them. A pod runs
// `refit-agent command ROOT [PART] REQUEST` in a container for each, whose termination message is the result.
// Commands that share a pod are parts of a visit (visit.hpp). An agent that would not wait its turn refuses
// that argument.
namespace refit::host {

using Argv = std::vector<std::string>;

inline constexpr std::string_view verb = "command";
// In one pod. With more, a result's share of the termination messages would not hold its 2 KiB of output.
inline constexpr std::size_t most_containers = 5;

inline constexpr std::array binary_names{"kubeadm", "kubelet", "kubectl"};
// Where the agent's container must find them if a command takes them from an image.
inline constexpr std::string_view binaries_mount = "/refit-binaries";
// What the agent calls the copy of itself that it leaves there, to be run in that image.
inline constexpr std::string_view agent_copy = "refit-agent";
// From the SIGTERM that a timeout sends to its SIGKILL.
inline constexpr std::chrono::seconds kill_delay(30);

// Has either an image or a command.
struct Binaries {
  std::string image;
  std::string path;  // The directory in the image.
  Argv command;      // Runs on the host, with REFIT_COMPONENTS and REFIT_VERSION.

  bool operator==(const Binaries&) const = default;
};

struct Installation {
  std::string kubernetes_version;
  Binaries binaries;

  bool operator==(const Installation&) const = default;
};

// What is unset is left to kubeadm.
struct KubeadmFlags {
  std::optional<bool> etcd_upgrade;
  std::optional<bool> certificate_renewal;
  std::string patches;
  std::vector<std::string> ignore_preflight_errors;
  std::vector<std::string> skip_phases;

  bool operator==(const KubeadmFlags&) const = default;
};

struct Renewal {
  std::vector<std::string> certificates;
  std::string expiring_within;  // A duration such as "720h", or empty.

  bool operator==(const Renewal&) const = default;
};

// In JSON, the members of an Installation, KubeadmFlags or Renewal stand directly under the command's key.

struct Preflight {
  static constexpr std::string_view key = "preflight";
  std::string kubernetes_version;
  std::optional<Binaries> binaries;
  Renewal renewal;  // Without certificates, none are looked at.

  bool operator==(const Preflight&) const = default;
};

struct UpgradeKubeadm {
  static constexpr std::string_view key = "upgradeKubeadm";
  Installation installation;

  bool operator==(const UpgradeKubeadm&) const = default;
};

struct KubeadmUpgradeApply {
  static constexpr std::string_view key = "kubeadmUpgradeApply";
  std::string kubernetes_version;
  KubeadmFlags flags;

  bool operator==(const KubeadmUpgradeApply&) const = default;
};

struct KubeadmUpgradeNode {
  static constexpr std::string_view key = "kubeadmUpgradeNode";
  KubeadmFlags flags;

  bool operator==(const KubeadmUpgradeNode&) const = default;
};

struct UpgradeKubeletAndKubectl {
  static constexpr std::string_view key = "upgradeKubeletAndKubectl";
  Installation installation;

  bool operator==(const UpgradeKubeletAndKubectl&) const = default;
};

struct KubeadmRenewCertificates {
  static constexpr std::string_view key = "kubeadmRenewCertificates";
  Renewal renewal;  // Read without certificates, it has "all".

  bool operator==(const KubeadmRenewCertificates&) const = default;
};

struct RestartControlPlane {
  static constexpr std::string_view key = "restartControlPlane";

  bool operator==(const RestartControlPlane&) const = default;
};

// The API server must always present the certificate that is on the disk, so a renewal needs no field.
struct WaitControlPlane {
  static constexpr std::string_view key = "waitControlPlane";
  std::string kubernetes_version;  // Empty accepts any.

  bool operator==(const WaitControlPlane&) const = default;
};

struct Exec {
  static constexpr std::string_view key = "exec";
  Argv command;
  StringMap env;
  bool idempotent = false;

  bool operator==(const Exec&) const = default;
};

// The pod that asks for it dies with the node and leaves no result. Asked for in another boot than it was
// ordered in, with any attempt number, it succeeds.
struct Reboot {
  static constexpr std::string_view key = "reboot";

  bool operator==(const Reboot&) const = default;
};

struct Wait {
  static constexpr std::string_view key = "wait";
  std::int64_t seconds = 0;

  bool operator==(const Wait&) const = default;
};

struct Pass {
  static constexpr std::string_view key = "pass";

  bool operator==(const Pass&) const = default;
};

struct Fail {
  static constexpr std::string_view key = "fail";

  bool operator==(const Fail&) const = default;
};

// An item of a RuntimeTask's spec.commands.
struct Command {
  using Action = std::variant<Pass, Fail, Wait, Preflight, UpgradeKubeadm, KubeadmUpgradeApply,
                              KubeadmUpgradeNode, UpgradeKubeletAndKubectl, KubeadmRenewCertificates,
                              RestartControlPlane, WaitControlPlane, Exec, Reboot>;

  Action action;
  std::optional<std::int64_t> timeout_seconds;

  // Refuses one that could not be run. The error begins with the field: "exec.command: ...".
  [[nodiscard]] static Result<Command> from_json(JsonView value);
  [[nodiscard]] json::object to_json() const;
  bool operator==(const Command&) const = default;

  // Null if it is another kind.
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&action);
  }
  [[nodiscard]] std::string_view key() const;
  // Its own, or the default for its kind.
  [[nodiscard]] std::chrono::seconds timeout() const;
  // False for those that need no pod.
  [[nodiscard]] bool runs_on_host() const;
  // Whether an attempt that was interrupted may be followed by another, unasked.
  [[nodiscard]] bool idempotent() const;
  // Null if it uses none.
  [[nodiscard]] const Binaries* binaries() const;
  [[nodiscard]] bool takes_an_image() const { return binaries() != nullptr && !binaries()->image.empty(); }
  // The programs that do its work, in order, without those that only check it. There may be none.
  [[nodiscard]] std::vector<Argv> argvs() const;
};

// A list outside an Operation, which has no kubeadm's commands. The error begins with `field`.
[[nodiscard]] Result<std::vector<Command>> plain_commands(std::string_view field, JsonView list,
                                                          bool may_reboot);

// For the fields that an Operation's `upgrade` and `renewCertificates` share with the commands.
[[nodiscard]] Result<Installation> installation_from_json(JsonView value);
[[nodiscard]] KubeadmFlags kubeadm_flags_from_json(JsonView value);
[[nodiscard]] Result<Renewal> renewal_from_json(JsonView value);  // Without certificates, it has "all".

struct CommandRequest {
  std::string task;  // The RuntimeTask's UID.
  std::int64_t index = 1;
  std::int64_t attempt = 1;
  std::int64_t timeout_seconds = 0;
  bool dry_run = false;  // Only `preflight` runs, and nothing is journalled.
  Command command;
  // The Node's boot ID when the command was ordered, if it had one. A pod names its node and no more, so only
  // this keeps the command off a new machine of that name. No command begins in another boot.
  std::string ordered_at_boot;

  // Base64 of JSON, because the kubelet expands $(NAME) and $$ in a container's arguments.
  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Result<CommandRequest> decode(std::string_view argument);
  bool operator==(const CommandRequest&) const = default;
};

// Linux passes no longer argument to a program, so a pod with a longer request would never start.
inline constexpr std::size_t max_request_bytes = (128 << 10) - 1;

enum class Outcome : std::uint8_t {
  Succeeded,
  ExecutionError,
  Timeout,
  Interrupted,  // The attempt began, and nobody knows how far it came.
  ExternalCA,
  NotStarted,  // The pod was stopped first, or is of another boot. The same attempt can be asked for again.
};

[[nodiscard]] std::string_view name_of(Outcome outcome);

struct CommandResult {
  static constexpr std::size_t max_output_bytes = 2048;
  static constexpr std::size_t max_text_bytes = 4095;

  Outcome outcome = Outcome::Succeeded;
  Argv argv;                              // The last program that ran to do the work.
  std::optional<std::int64_t> exit_code;  // That program's; 128 + N after signal N.
  std::optional<Instant> start_time;
  std::optional<Instant> completion_time;
  std::string output;  // Its end.
  std::string message;
  // From `preflight` and `kubeadmRenewCertificates`: no certificate expires within `expiringWithin`.
  bool nothing_to_do = false;
  std::string warning;  // For the admin, whatever the outcome.

  // JSON of at most `max_bytes`, in which every string is printable. What is too long is cut.
  [[nodiscard]] std::string text(std::size_t max_bytes = max_text_bytes) const;
  [[nodiscard]] json::object to_json(std::size_t max_bytes = max_text_bytes) const;
  [[nodiscard]] static Result<CommandResult> parse(std::string_view text);
  [[nodiscard]] static Result<CommandResult> from_json(JsonView value);
  bool operator==(const CommandResult&) const = default;
};

}  // namespace refit::host
