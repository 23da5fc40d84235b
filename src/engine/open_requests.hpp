#pragma once

#include <list>
#include <memory>
#include <utility>

#include "kube/transport.hpp"

namespace refit::engine {

// Keeps each request's handle until its answer has come. Destroying this cancels those that are still open.
class OpenRequests {
 public:
  explicit OpenRequests(kube::Transport& transport) : transport_(transport) {}

  [[nodiscard]] std::size_t size() const { return calls_.size(); }

  void send(kube::Request request, kube::ResponseHandler done) {
    const auto slot = calls_.emplace(calls_.end());
    *slot = transport_.send(std::move(request),
                            [this, slot, done = std::move(done)](Result<kube::Response> answer) mutable {
                              // Erasing the call destroys this closure.
                              auto handler = std::move(done);
                              calls_.erase(slot);
                              handler(std::move(answer));
                            });
  }

 private:
  kube::Transport& transport_;
  std::list<std::unique_ptr<kube::Call>> calls_;
};

}  // namespace refit::engine
