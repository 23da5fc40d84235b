#pragma once

#include "cli/context.hpp"

// What the command table runs. Each is in a file under commands/, alone or with its close relatives.
namespace refit::cli {

Result<> run_completion(Context& context);
Result<> run_dashboard(Context& context);
Result<> run_deployment_policy_reset(Context& context);
Result<> run_disable(Context& context);
Result<> run_enable(Context& context);
Result<> run_help(Context& context);
Result<> run_history(Context& context);
Result<> run_inventory(Context& context);
Result<> run_node_hold(Context& context);
Result<> run_node_ignore(Context& context);
Result<> run_node_list(Context& context);
Result<> run_node_reboot(Context& context);
Result<> run_node_release(Context& context);
Result<> run_node_reset(Context& context);
Result<> run_node_retry(Context& context);
Result<> run_node_return(Context& context);
Result<> run_node_status(Context& context);
Result<> run_node_unignore(Context& context);
Result<> run_package_init(Context& context);
Result<> run_package_logs(Context& context);
Result<> run_package_rerun(Context& context);
Result<> run_package_status(Context& context);
Result<> run_package_test(Context& context);
Result<> run_package_validate(Context& context);
Result<> run_pause(Context& context);
Result<> run_plan(Context& context);
Result<> run_reset(Context& context);
Result<> run_resume(Context& context);
Result<> run_rollout_status(Context& context);
Result<> run_status(Context& context);
Result<> run_update_state(Context& context);
Result<> run_verify(Context& context);
Result<> run_version(Context& context);
Result<> run_why(Context& context);
Result<> run_on_hosts(Context& context);
Result<> run_operation_approve(Context& context);
Result<> run_operation_logs(Context& context);
Result<> run_operation_retry(Context& context);
Result<> run_operation_skip(Context& context);
Result<> run_operation_status(Context& context);

// What run_pause and run_resume do with --all.
Result<> pause_all(Context& context);
Result<> resume_all(Context& context);

// What the completion scripts, and kubectl, ask for: the candidates for the last of the words.
[[nodiscard]] std::string complete(std::span<const std::string> words);

}  // namespace refit::cli
