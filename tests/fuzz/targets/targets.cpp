#include "targets.hpp"

#include "base/json.hpp"

namespace refit::fuzz {

const std::map<std::string_view, Target>& targets() {
  static const std::map<std::string_view, Target> all{{"version", version},
                                                      {"quantity", quantity},
                                                      {"duration", duration},
                                                      {"timestamp", timestamp},
                                                      {"selector", selector},
                                                      {"glob", glob},
                                                      {"node-state", node_state},
                                                      {"hold", hold},
                                                      {"package-record", package_record},
                                                      {"upgrade-record", upgrade_record},
                                                      {"step-label", step_label},
                                                      {"command-request", command_request},
                                                      {"command-result", command_result},
                                                      {"schedule", schedule},
                                                      {"yaml", yaml},
                                                      {"kubeconfig", kubeconfig},
                                                      {"package-config", package_config},
                                                      {"server-json", server_json},
                                                      {"watch", watch},
                                                      {"admission", admission}};
  return all;
}

void require(bool holds, std::source_location where) {
  if (!holds) invariant(false, fmt::format("the law at {}:{} holds", where.file_name(), where.line()));
}

bool is_utf8(std::string_view text) { return parse_json(to_text(json::value(text))).has_value(); }

}  // namespace refit::fuzz
