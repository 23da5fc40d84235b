#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "kube/http_transport.hpp"
#include "sim/world.hpp"

namespace refit::conformance {

inline json::value yaml(std::string_view text) { return parse_yaml(text).value().at(0); }

struct Reply {
  int status = 0;
  json::value body;

  [[nodiscard]] JsonView operator[](std::string_view key) const { return JsonView(body)[key]; }
  [[nodiscard]] std::string meta(std::string_view key) const { return (*this)["metadata"][key].scalar(); }
};

// The server that CONFORMANCE_KUBECONFIG names, or else a simulated one. A real one is shared, so each test
// has a name of its own for what it makes.
class Server : public testing::Test {
 protected:
  Server() {
    if (const char* kubeconfig = std::getenv("CONFORMANCE_KUBECONFIG")) {
      real_ =
          kube::make_http_transport(loop_.emplace(), kube::load_connection({kubeconfig}).value(), "tests");
      transport_ = real_.get();
    } else {
      world_.emplace().apply(read_file(REFIT_SOURCE_DIR "/deploy/crds/nodeholds.yaml", 1U << 20U).value());
      transport_ = &world_->connect("tests");
    }
  }

  Reply ask(kube::Request request) {
    std::optional<Reply> reply;
    const auto call = transport_->send(std::move(request), [&](Result<kube::Response> answer) {
      reply = {answer.value().status, parse_json(answer->body).value()};
    });
    wait_until([&] { return reply.has_value(); });
    return reply.value();
  }
  Reply read(const std::string& path) { return ask(kube::get(path)); }
  Reply merge(const std::string& path, std::string_view patch) {
    return ask(kube::merge_patch(path, yaml(patch)));
  }

  // Gives it the test's name, unless it has one, and a label with that name.
  Reply make(const kube::Resource& resource, std::string_view text) {
    json::value object = yaml(text);
    object_at(object.as_object(), {"metadata"}).emplace("name", name);
    object_at(object.as_object(), {"metadata", "labels"}).emplace("conformance", name);
    return ask(kube::create(resource.collection_path(namespace_of(resource)), object.as_object()));
  }
  [[nodiscard]] std::string path(const kube::Resource& resource, std::string_view part = {}) const {
    return resource.path(namespace_of(resource), name, part);
  }

  // Of the test's own objects. The stream stays open until the test ends.
  void watch(const kube::Resource& resource, std::string_view version) {
    const auto url = fmt::format("{}?watch=true&labelSelector=conformance%3D{}&resourceVersion={}",
                                 resource.collection_path(namespace_of(resource)), name, version);
    watch_ = transport_->stream(
        {.path = url, .timeout = {}}, [this](std::string_view data) { heard_ += data; },
        [](const Result<kube::Response>&) {});
  }
  // Once there are that many.
  std::vector<Reply> events(std::ptrdiff_t count) {
    wait_until([&] { return std::ranges::count(heard_, '\n') >= count; });
    std::vector<Reply> all;
    for (const auto line : split(trim(heard_), '\n')) all.push_back({.body = parse_json(line).value()});
    return all;
  }

  void wait_until(const std::function<bool()>& condition) {
    for (int tries = 0; !condition(); ++tries) {
      ASSERT_LT(tries, 6000) << "it never happened";
      if (world_) {
        world_->run_for(5ms);
      } else {
        const auto timer = loop_->after(5ms, [this] { loop_->stop(); });
        loop_->run();
      }
    }
  }

  const std::string name =
      lower_case(testing::UnitTest::GetInstance()->current_test_info()->name()).substr(0, 50);

 private:
  static std::string_view namespace_of(const kube::Resource& resource) {
    return resource.plural == "nodes" || resource.plural == "nodeholds" ? "" : "default";
  }

  std::optional<sim::World> world_;
  std::optional<kube::Loop> loop_;
  std::unique_ptr<kube::Transport> real_;
  kube::Transport* transport_ = nullptr;
  std::string heard_;
  std::unique_ptr<kube::Call> watch_;
};

}  // namespace refit::conformance
