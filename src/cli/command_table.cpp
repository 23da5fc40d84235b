#include "cli/command.hpp"
#include "cli/commands.hpp"

namespace refit::cli {
namespace {

std::vector<Command> make_commands() {
  const Flag confirm{"confirm", "", "Do not ask before writing", 'y'};
  const Flag skyhook{.name = "skyhook",
                     .value = "NAME",
                     .help = "The Skyhook or NodeWright",
                     .required = true,
                     .alias = "nodewright"};
  const Flag nodes{"node", "PATTERN", "Only these nodes; may be repeated"};
  const Flag one_node{"node", "NAME", "Only this node"};
  const Flag timeout{"timeout", "DURATION", "Fail after waiting this long; no limit if not given"};
  const Flag selector{"selector", "SELECTOR", "Only nodes with these labels", 'l'};
  const Flag snapshot{"snapshot", "FILE",
                      "Read the output of kubectl get -o yaml, not a cluster; may be repeated"};
  const Flag every_node{"all", "", "Every node"};
  const Flag keep{"keep", "", "Do not delete the Operation afterwards"};
  const std::vector<std::string_view> rerun_stages{"apply", "config", "interrupt", "post-interrupt"};
  const std::vector<std::string_view> all_stages{
      "apply", "config", "interrupt", "post-interrupt", "upgrade", "uninstall", "uninstall-interrupt"};
  // clang-format off
  return {
      {"", "", "Inspect and steer node maintenance", 0, 0, {{"version", "", "Print the plugin's version"}}},

      {"status", "", "Show what needs a person, all work in progress, the budgets and the held nodes", 0, 0,
       {{"watch", "", "Keep it up to date", 'w'}, snapshot}, run_status},
      {"inventory", "", "Show which versions the nodes have, and which nodes are odd; takes -o csv", 0, 0,
       {selector, snapshot}, run_inventory, "", false, true},
      {"history", "[NODE]", "Show what was done to nodes, for whom, and what it evicted", 0, 1,
       {{"since", "DURATION|TIME", "Only visits that ended since then"}}, run_history},
      {"dashboard", "", "Serve a live page of the fleet to this machine", 0, 0,
       {{"port", "PORT", "Listen on this port of 127.0.0.1 (8741); 0 is any free one"}, snapshot}, run_dashboard},
      {"plan", "", "Show what would happen, and change nothing", 0, 0,
       {{"filename", "FILE", "Plan as if this file, folder or - had been applied; may be repeated", 'f'},
        snapshot,
        {"html", "FILE", "Also write the timeline and the report to this file, as one page"},
        {"at", "TIME", "Plan as if it were this time, such as 2027-01-09T22:00:00Z"},
        {"step-time", "DURATION", "How long to take each step to be (30s)"},
        {"reboot-time", "DURATION", "How long to take each reboot to be (3m)"},
        {"job-time", "DURATION", "How long the jobs that are running have left (they never end)"},
        {"restart-time", "DURATION", "How much work a job loses when it is restarted (30m)"}},
       run_plan},
      {"why", "NODE", "Say who holds a node or what it waits for, and what would clear that", 1, 1, {}, run_why},
      {"rollout", "", "Follow work across the fleet"},
      {"rollout status", "[KIND/]NAME", "Follow a Skyhook, or other work, to its end", 1, 1, {timeout},
       run_rollout_status},

      {"run", "[PATTERN...] -- COMMAND...", "Run a command as root on hosts, and print their answers", 0, any_number,
       {selector, every_node,
        {.name = "disruption", .value = "MODE", .help = "Take each node out of service first (None)",
         .choices = {"None", "Cordon", "Drain"}},
        {"parallel", "NODES", "How many at once (10, or 1 with a disruption)"},
        {"timeout", "DURATION", "End the command on a node after this long (15m); if given, also any wait in which nothing moves"},
        keep, confirm},
       run_on_hosts, "", true},
      {"operation", "", "Follow and steer an Operation"},
      {"operation status", "NAME", "Show each group and task, and what it waits for", 1, 1, {}, run_operation_status},
      {"operation approve", "NAME", "Let the tasks that await approval run their next command", 1, 1,
       {one_node, {"all-commands", "", "And all their later commands"}}, run_operation_approve},
      {"operation retry", "NAME", "Run failed commands again", 1, 1, {one_node}, run_operation_retry},
      {"operation skip", "NAME", "Go on past a node's failed command", 1, 1,
       {{.name = "node", .value = "NAME", .help = "The node", .required = true}}, run_operation_skip},
      {"operation logs", "NAME", "Print the output of each command", 1, 1,
       {one_node, {"follow", "", "Keep printing until the Operation ends or fails", 'f'}}, run_operation_logs},

      {"node", "", "Look at nodes, hold, reboot or reset them, or set them aside"},
      {"node hold", "[PATTERN...]", "Take nodes out of service, within the fleet's budgets", 0, any_number,
       {selector,
        {.name = "reason", .value = "TEXT", .help = "What for; shown to whoever asks", .required = true},
        {"urgent", "", "Do not wait for any MaintenancePolicy"},
        {"cordon-only", "", "Evict nothing"},
        timeout, confirm},
       run_node_hold},
      {"node release", "[PATTERN...]", "Undo node hold", 0, any_number, {selector, confirm}, run_node_release},
      {"node retry", "[PATTERN...]", "Try again on nodes that wait for a person", 0, any_number,
       {selector, confirm}, run_node_retry},
      {"node return", "[PATTERN...]", "Give back nodes that wait for a person, or for a release check", 0, any_number,
       {selector, confirm}, run_node_return},
      {"node reboot", "[PATTERN...]", "Drain nodes, reboot them and give them back, within the fleet's budgets", 0, any_number,
       {selector, every_node,
        {.name = "disruption", .value = "MODE", .help = "How to take each node out of service (Drain)",
         .choices = {"Cordon", "Drain"}},
        {"parallel", "NODES", "How many at once (1)"},
        {"timeout", "DURATION", "Fail a node that is not back after this long (15m); if given, also end any wait in which nothing moves"},
        keep, confirm},
       run_node_reboot},
      {"node status", "[PATTERN...]", "Show each Skyhook's progress on nodes, and what holds it up", 0, any_number,
       {{.name = "skyhook", .value = "NAME", .help = "Only this Skyhook or NodeWright", .alias = "nodewright"}}, run_node_status},
      {"node list", "", "List a Skyhook's nodes", 0, 0, {skyhook}, run_node_list},
      {"node reset", "PATTERN...", "Forget a Skyhook's progress on some nodes", 1, any_number,
       {skyhook, confirm}, run_node_reset},
      {"node ignore", "PATTERN...", "Keep every Skyhook off these nodes", 1, any_number, {}, run_node_ignore},
      {"node unignore", "PATTERN...", "Let Skyhooks work on these nodes again", 1, any_number, {}, run_node_unignore},

      {"package", "", "Write and test a package, look at one, or run it again"},
      {"package init", "DIR", "Write a new package that works", 1, 1,
       {{"name", "NAME", "The package's name, if not the directory's"}}, run_package_init},
      {"package validate", "DIR", "Report every fault in a package", 1, 1, {}, run_package_validate},
      {"package test", "DIR", "Install, upgrade and uninstall a package in a throw-away root", 1, 1,
       {{.name = "root", .value = "DIR", .help = "A directory with a root file system, which is copied", .required = true},
        {"config", "KEY=FILE", "A key of the package's configMap; may be repeated"},
        {"env", "NAME=VALUE", "A variable of the package's; may be repeated"},
        {"upgrade-to", "DIR", "The next version; otherwise the same package under a higher version"},
        {"post-interrupt", "", "Run that stage too, though no interrupt happens"},
        {"network", "", "Let the scripts use this machine's network"},
        {"strict", "", "Exit 2 if the second install changes a file or the uninstall leaves one"},
        {"agent", "FILE", "The agent to run; otherwise the one installed with the plugin"}},
       run_package_test},
      {"package status", "PACKAGE", "Show a package's stage on each node", 1, 1, {skyhook, nodes}, run_package_status},
      {"package logs", "PACKAGE", "Print the logs of a package's pods", 1, 1,
       {skyhook, nodes,
        {.name = "stage", .value = "STAGE", .help = "Only this stage's pods", .choices = all_stages},
        {"follow", "", "Keep printing until the containers end", 'f'},
        {"tail", "LINES", "Only the last lines of each log; -1 is all"}},
       run_package_logs},
      {"package rerun", "PACKAGE", "Run a package again on some nodes", 1, 1,
       {skyhook,
        {.name = "node", .value = "PATTERN", .help = "The nodes; may be repeated", .required = true},
        {.name = "stage", .value = "STAGE", .help = "Start from this stage", .choices = rerun_stages},
        confirm},
       run_package_rerun},

      {"verify", "SKYHOOK", "Run the installed packages' checks, and list what no longer holds", 1, 1,
       {{"timeout", "DURATION", "How long to wait for the nodes (30m)"}}, run_verify},
      {"pause", "SKYHOOK|--all", "Stop a Skyhook, for which later ones wait, or all work", 0, 1,
       {{"all", "", "Every kind of work, on every node"}, confirm}, run_pause},
      {"resume", "SKYHOOK|--all", "Undo pause", 0, 1, {{"all", "", "Undo pause --all"}, confirm}, run_resume},
      {"disable", "SKYHOOK", "Stop a Skyhook; later ones go ahead", 1, 1, {confirm}, run_disable},
      {"enable", "SKYHOOK", "Undo disable", 1, 1, {confirm}, run_enable},
      {"reset", "SKYHOOK", "Forget a Skyhook's progress on every node", 1, 1,
       {confirm,
        {"skip-batch-reset", "", "Keep the batch state and the node order"},
        {"package", "NAME[:VERSION]", "Forget only this package"}},
       run_reset},
      {"update-state", "SKYHOOK PACKAGE VERSION STAGE STATE", "Overwrite a package's recorded progress", 5, 5,
       {{"node", "NAME", "Only this node; may be repeated"},
        selector,
        {"add", "", "Create missing entries, and leave existing ones"},
        confirm},
       run_update_state},

      {.path = "deployment-policy", .summary = "Manage the batches of a rollout", .alias = "dp"},
      {"deployment-policy reset", "SKYHOOK", "Start a Skyhook's batches again from the first", 1, 1,
       {confirm, {"clear-stale-erroring", "", "Accepted; has no effect"}}, run_deployment_policy_reset},

      {"version", "", "Print the versions of the plugin and the operator", 0, 0,
       {{"client-only", "", "Do not ask the cluster"}, {"timeout", "DURATION", "How long to wait for it (10s)"}},
       run_version},
      {"completion", "bash|zsh|fish|powershell", "Print a shell's completion script", 1, 1, {}, run_completion},
      {"help", "[COMMAND...]", "Describe a command", 0, any_number, {}, run_help},
  };
  // clang-format on
}

}  // namespace

std::span<const Command> commands() {
  static const std::vector<Command> table = make_commands();
  return table;
}

std::span<const Flag> global_flags() {
  static const std::vector<Flag> flags{
      {"output", "FORMAT", "table, wide, json or yaml", 'o', false, {"table", "wide", "json", "yaml"}},
      {"namespace", "NAME", "The operator's namespace; looked for if not given", 'n'},
      {"verbose", "", "Log each request on standard error", 'v'},
      {"dry-run", "", "Show the plan and write nothing"},
      {"help", "", "Describe the command", 'h'},
      {"kubeconfig", "FILE", "Use this kubeconfig alone"},
      {"context", "NAME", "The kubeconfig's context"},
      {"cluster", "NAME", "The kubeconfig's cluster"},
      {"user", "NAME", "The kubeconfig's user"},
      {"server", "URL", "The API server", 's'},
      {"token", "TOKEN", "A bearer token"},
      {"certificate-authority", "FILE", "Certificates that vouch for the server"},
      {"client-certificate", "FILE", "A client certificate"},
      {"client-key", "FILE", "Its key"},
      {"tls-server-name", "NAME", "The name to expect in the server's certificate"},
      {"insecure-skip-tls-verify", "", "Do not check the server's certificate"},
      {"as", "USER", "Act as this user"},
      {"as-uid", "UID", "Act with this UID"},
      {"as-group", "GROUP", "Act in this group; may be repeated"},
      {"as-user-extra", "KEY=VALUE", "Act with this attribute; may be repeated"},
      {"request-timeout", "DURATION", "The limit for one request; 0 is none"},
      {"cache-dir", "DIR", "Accepted; nothing is cached"},
      {"disable-compression", "", "Do not ask for compressed answers"},
  };
  return flags;
}

}  // namespace refit::cli
