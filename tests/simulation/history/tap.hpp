#pragma once

#include <unordered_map>

#include "scene.hpp"

namespace refit::simulation {

// Stands between an engine and its transport, and notes what the engine has been told.
class Tap final : public kube::Transport {
 public:
  Tap(Scene& scene, kube::Transport& inner, std::string client);

  [[nodiscard]] std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override;
  [[nodiscard]] std::unique_ptr<kube::Call> stream(kube::Request request,
                                                   std::move_only_function<void(std::string_view)> on_data,
                                                   kube::ResponseHandler done) override;

  // As of when the engine last sent this write, however often it has been retried further down.
  [[nodiscard]] std::shared_ptr<const Sending> sending_of(const kube::Request& request) const;

 private:
  Scene& scene_;
  kube::Transport& inner_;
  Sending told_;
  std::unordered_map<std::string, std::shared_ptr<const Sending>> writes_;  // By path and body.
};

}  // namespace refit::simulation
