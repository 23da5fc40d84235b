#pragma once

#include "sim/api_server.hpp"

namespace refit::sim {

// A client's way to the API server with no faults, and at a fraction of a Connection's cost. Its watches
// show the stored objects themselves. They are never behind an answer, so answers are brief.
class DirectConnection : public kube::Transport {
 public:
  DirectConnection(ApiServer& api, std::string client) : api_(api), client_(std::move(client)) {}

  [[nodiscard]] std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override;
  // It serves no logs, and a watch needs no stream.
  [[nodiscard]] std::unique_ptr<kube::Call> stream(kube::Request request,
                                                   std::move_only_function<void(std::string_view)> on_data,
                                                   kube::ResponseHandler done) override;
  [[nodiscard]] std::unique_ptr<kube::Call> watch_directly(const kube::Query& query,
                                                           kube::WatchSink& sink) override;

 private:
  ApiServer& api_;
  std::string client_;
};

}  // namespace refit::sim
