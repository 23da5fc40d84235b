#pragma once

#include <deque>

#include "kube/shared_call.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// Keeps each request for the test to answer, byte by byte if it likes.
class ScriptedTransport : public Transport {
 public:
  struct Exchange {
    Request request;
    std::move_only_function<void(std::string_view)> on_data;
    ResponseHandler done;
    bool cancelled = false;

    void cancel() { cancelled = true; }
  };

  std::unique_ptr<Call> send(Request request, ResponseHandler done) override {
    return stream(std::move(request), nullptr, std::move(done));
  }
  std::unique_ptr<Call> stream(Request request, std::move_only_function<void(std::string_view)> on_data,
                               ResponseHandler done) override {
    return handle_of(exchanges.emplace_back(
        std::make_shared<Exchange>(std::move(request), std::move(on_data), std::move(done))));
  }

  [[nodiscard]] Exchange& last() const { return *exchanges.back(); }
  void answer(int status, std::string body = {}) const { last().done(Response{status, std::move(body)}); }

  std::deque<std::shared_ptr<Exchange>> exchanges;
};

}  // namespace refit::kube
