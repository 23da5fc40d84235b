#include "authoring/scaffold.hpp"

#include <re2/re2.h>

#include "agent/mode.hpp"
#include "base/text.hpp"

namespace refit::authoring {
namespace {

constexpr std::string_view sample_script = R"sh(#!/bin/sh
# Runs as root on the node. Any step may run again, so each must be safe to repeat.
set -eu

folder=/etc/@NAME@
settings="$SKYHOOK_DIR/configmaps/settings.conf"
[ -f "$settings" ] || settings="$STEP_ROOT/settings.conf"

case "$1" in
  apply | upgrade) mkdir -p "$folder" ;;
  apply-check | upgrade-check) test -d "$folder" ;;
  config) cp "$settings" "$folder/settings.conf" ;;
  config-check) cmp "$settings" "$folder/settings.conf" ;;
  uninstall)
    # The folder may be the node's own, as /etc/ssh is.
    rm -f "$folder/settings.conf"
    rmdir "$folder" 2>/dev/null || true
    ;;
  uninstall-check) test ! -e "$folder/settings.conf" ;;
  *) echo "unknown mode $1" >&2 && exit 1 ;;
esac
)sh";

constexpr std::string_view container_file = R"(# Any base will do that has sh, mkdir and cp.
FROM docker.io/library/busybox
COPY . /skyhook-package
)";

constexpr std::string_view manifest = R"(apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata: {name: "@NAME@"}
spec:
  interruptionBudget: {count: 1}
  packages:
    "@NAME@":
      image: example.test/@NAME@
      version: 1.0.0
      uninstall: {enabled: true, apply: false}
      configMap:
        settings.conf: |
          greeting = hello from the cluster
)";

constexpr std::string_view config_frame = R"({{
  "schema_version": "v1",
  "package_name": "@NAME@",
  "package_version": "1.0.0",
  "expected_config_files": [],
  "modes": {{
{}
  }}
}}
)";

constexpr std::string_view mode_frame = R"(    "{0}": [
      {{"name": "{0}", "path": "steps.sh", "arguments": ["{0}"],
       "returncodes": [0], "on_host": true, "idempotence": true, "upgrade_step": false}}
    ])";

std::string config_of_scaffold() {
  using enum agent::Stage;
  std::vector<std::string> modes;
  for (const auto stage : {Apply, Upgrade, Config, Uninstall}) {
    for (const bool check : {false, true})
      modes.push_back(fmt::format(mode_frame, agent::name_of({stage, check})));
  }
  return fmt::format(config_frame, join(modes, ",\n"));
}

}  // namespace

StringMap scaffold(std::string_view name) {
  StringMap files{{"config.json", config_of_scaffold()},
                  {"skyhook_dir/steps.sh", std::string(sample_script)},
                  {"skyhook_dir/settings.conf", "greeting = hello\n"},
                  {"Containerfile", std::string(container_file)},
                  {"skyhook.yaml", std::string(manifest)}};
  for (auto& [path, text] : files) RE2::GlobalReplace(&text, "@NAME@", std::string(name));
  return files;
}

}  // namespace refit::authoring
