#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "cli/plugin.hpp"
#include "fixtures.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "sim/world.hpp"
#include "subject.hpp"

namespace refit::cli {

using testing::HasSubstr;
using testing::Not;

struct Ran {
  int code = 0;
  std::string out;
  std::string err;
};

inline json::value yaml(std::string_view text) { return parse_yaml(text).value().at(0); }

// The plugin on a simulated cluster with no operator. Its Skyhook "demo" has driver 2.0, which reboots, and
// tuning 1.0.
class Plugin : public testing::Test, private Backend {
 protected:
  Plugin() {
    world.apply(fmt::format(R"(
apiVersion: {}
kind: {}
metadata: {{name: demo}}
spec:
  packages:
    driver: {{version: "2.0", image: example.com/driver, interrupt: {{type: reboot}}}}
    tuning: {{version: "1.0", image: example.com/tuning}})",
                            api.api_version(), api.kind));
  }

  // Words are parted by single spaces.
  Ran run(std::string_view line, const std::string& input = "") {
    const auto parts = split(line, ' ');
    std::istringstream in(input);
    std::ostringstream out;
    std::ostringstream err;
    const int code = run_plugin(std::vector<std::string>(parts.begin(), parts.end()), {in, out, err}, *this);
    return {code, out.str(), err.str()};
  }

  // Each entry is "package version stage state", and then perhaps its restarts.
  static std::string state_text(std::initializer_list<std::string_view> entries) {
    packages::NodeState state;
    for (const auto entry : entries) {
      const auto words = split(entry, ' ');
      state[packages::entry_key(words[0], words[1])] = {
          .name = std::string(words[0]),
          .version = std::string(words[1]),
          .image = fmt::format("example.com/{}", words[0]),
          .stage = model::parse_enum<model::Stage>(words[2]).value(),
          .state = model::parse_enum<model::State>(words[3]).value(),
          .restarts = words.size() > 4 ? std::stoi(std::string(words[4])) : 0};
    }
    return to_text(packages::node_state_to_json(state));
  }

  void add_node(std::string_view name, std::initializer_list<std::string_view> entries) {
    sim::add_node(world, name, {.annotations = {{api.node_state("demo"), state_text(entries)}}});
  }

  void annotate(std::string_view name, std::string_view key, std::string_view value,
                const kube::Resource& resource = kube::nodes) {
    json::object patch;
    object_at(patch, {"metadata", "annotations"})[key] = value;
    world.patch(resource, name, to_text(patch));
  }

  std::string state_on(std::string_view node) { return world.node(node).annotation(api.node_state("demo")); }
  sim::Object demo() { return world.get(rollouts, "demo"); }

  // Gives the fault to each request whose path holds this text.
  void inject_at(std::string text, const sim::Fault& fault) {
    link.inject([text = std::move(text), fault](const kube::Request& request) {
      return request.path.contains(text) ? fault : sim::Fault();
    });
  }

  sim::World world;
  sim::Connection& link = world.connect("plugin");
  std::optional<kube::ConnectionFlags> connected_with;
  std::optional<Screen> terminal;
  Duration ctrl_c_after = 1h;

 private:
  Result<kube::Transport*> connect(const kube::ConnectionFlags& flags) override {
    connected_with = flags;
    return &link;
  }
  kube::Clock& clock() override { return world.clock(); }
  void run() override {
    stopped_ = false;
    invariant(world.run_until([this] { return stopped_; }), "the plugin waits for nothing");
  }
  void stop() override { stopped_ = true; }
  std::optional<Screen> screen() override { return terminal; }
  std::unique_ptr<kube::Call> on_interrupt(std::move_only_function<void()> done) override {
    return world.clock().after(ctrl_c_after, std::move(done));
  }

  bool stopped_ = false;
};

}  // namespace refit::cli
