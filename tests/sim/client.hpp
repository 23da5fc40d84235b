#pragma once

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "sim/world.hpp"

namespace refit::sim {

inline json::value yaml(std::string_view text) { return parse_yaml(text).value().at(0); }

struct Reply {
  int status = 0;  // 0: no answer came.
  Object body;
};

// A world, and one client that waits for each answer.
class WithClient : public testing::Test {
 protected:
  Reply call(kube::Request request) {
    std::optional<Reply> reply;
    const auto pending = client.send(std::move(request), [&](Result<kube::Response> answer) {
      reply = answer ? Reply{answer->status, Object(parse_json(answer->body).value().as_object())} : Reply();
    });
    return world.run_until([&] { return reply.has_value(); }, 1min) ? *reply : Reply();
  }

  Reply label(std::string_view node, std::string_view labels) {
    return call(
        kube::merge_patch(kube::nodes.path("", node), yaml(fmt::format("metadata: {{labels: {}}}", labels))));
  }

  World world;
  Connection& client = world.connect("test");
};

}  // namespace refit::sim
