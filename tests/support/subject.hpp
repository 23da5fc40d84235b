#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "sim/world.hpp"

namespace refit {

// The kind that the tests of packages are about. They run once for each: see tests/CMakeLists.txt.
inline const model::Api& api =
    std::getenv("REFIT_TEST_NODEWRIGHT") != nullptr ? model::nodewright_api : model::skyhook_api;
inline const kube::Resource rollouts{api.group, api.version, api.plural};
inline const kube::Resource rollout_policies{api.group, api.version, model::deployment_policy_plural};

// Puts that kind's names in place of a Skyhook's.
inline std::string named(std::string_view pattern) {
  const auto& written = model::skyhook_api;
  std::string text(pattern);
  const auto replace = [&](const std::string& old_name, const std::string& name) {
    for (auto at = text.find(old_name); at != std::string::npos; at = text.find(old_name, at + name.size()))
      text.replace(at, old_name.size(), name);
  };
  replace(std::string(written.group) + "/", std::string(api.group) + "/");
  replace(std::string(written.kind), std::string(api.kind));
  replace("[skyhook:", fmt::format("[{}:", api.singular));
  return text;
}

}  // namespace refit
