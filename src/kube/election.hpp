#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/json.hpp"
#include "kube/clock.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

struct Candidacy {
  std::string ns;
  std::string lease;
  std::string identity;  // Unique to this process.
  std::chrono::seconds lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
};

// Competes for a Lease by client-go's protocol, so rivals may be Go programs. It leads at most once. Give it
// a transport of its own, so that a renewal never queues behind other calls.
class Election {
 public:
  // Both are called at most once, and must not destroy the Election. After `lost`, stop writing at once.
  struct Handlers {
    std::move_only_function<void()> won;
    std::move_only_function<void(std::string_view why)> lost;
  };

  Election(Transport& transport, Clock& clock, Candidacy candidacy, Handlers handlers);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;

  // Leaves the election, and frees the Lease if it is ours, so that a rival need not wait for it to expire.
  // `done` is called whether or not that worked.
  void resign(std::move_only_function<void()> done);

 private:
  void read();
  void on_read(const Result<Response>& answer);
  void observe(const json::value& lease);
  void claim();
  void on_claimed(const Result<Response>& answer);
  void retry(const Error& error);
  void lose(std::string_view why);
  void stop();
  void send(Request request, ResponseHandler done);
  [[nodiscard]] std::string_view holder() const;
  [[nodiscard]] std::string lease_path() const;

  Transport& transport_;
  Clock& clock_;
  Candidacy candidacy_;
  Handlers handlers_;

  json::value lease_;  // As last seen. Null if there is none.
  bool leading_ = false;
  std::string last_error_;

  std::unique_ptr<Call> pending_;        // The request in flight, or the pause before the next.
  std::unique_ptr<Call> rival_term_;     // Runs while a rival may still be leading.
  std::unique_ptr<Call> deadline_;       // Ends our own term.
  std::unique_ptr<Call> next_deadline_;  // Takes its place if the claim in flight succeeds.
};

}  // namespace refit::kube
