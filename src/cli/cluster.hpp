#pragma once

#include <functional>
#include <string>
#include <vector>

#include "http/server.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/list.hpp"
#include "kube/retrying_transport.hpp"

namespace refit::cli {

// Standard output, when that is a terminal.
struct Screen {
  std::size_t columns = 80;
  std::size_t rows = 24;
  bool colour = false;
};

// The outside world of a command: a real loop and server, or simulated ones.
class Backend {
 public:
  virtual ~Backend() = default;

  // Called at most once, and only by a command that needs a cluster.
  [[nodiscard]] virtual Result<kube::Transport*> connect(const kube::ConnectionFlags& flags) = 0;
  [[nodiscard]] virtual kube::Clock& clock() = 0;
  // Runs callbacks until one of them calls stop().
  virtual void run() = 0;
  virtual void stop() = 0;

  // As it is now. Empty if the output goes to a file, a pipe or a terminal that cannot move its cursor.
  [[nodiscard]] virtual std::optional<Screen> screen() = 0;
  // While the handle is kept, Ctrl-C, SIGTERM and the loss of the terminal or the pipe do not end the
  // process. The first of them calls `done`.
  [[nodiscard]] virtual std::unique_ptr<kube::Call> on_interrupt(std::move_only_function<void()> done) = 0;
  // Plain HTTP, on the loop.
  [[nodiscard]] virtual Result<std::unique_ptr<HttpServer>> serve(const Address&, HttpHandler) {
    return fail(ErrorKind::Unavailable, "nothing can be served from a simulation");
  }
};

// The API server, for code that waits for each answer.
class Cluster : public kube::Transport {
 public:
  using Trace = std::function<void(const kube::Request&)>;
  using Receiver = std::function<void(std::size_t index, std::string_view lines)>;

  Cluster(Backend& backend, kube::Transport& transport, Trace trace)
      : backend_(backend), transport_(transport, backend.clock()), trace_(std::move(trace)) {}

  // Everything not answered within `limit` from now fails.
  void give_up_after(Duration limit);

  [[nodiscard]] Result<json::value> call(kube::Request request);
  // The name by which the server knows the caller. Empty if it will not say.
  [[nodiscard]] std::string user_name();
  // A few at a time. The answers are in the order of the requests.
  [[nodiscard]] std::vector<Result<json::value>> call_all(std::vector<kube::Request> requests);
  // All at once, with each body handed to `receive` as it comes. That gets only whole lines, so that logs do
  // not mix within one. A very long line is broken.
  [[nodiscard]] std::vector<Result<>> stream_lines(std::vector<kube::Request> requests,
                                                   const Receiver& receive);
  // `edit` sees each item as it arrives.
  [[nodiscard]] Result<std::vector<json::value>> list(kube::Query query,
                                                      const std::function<void(json::object&)>& edit = {});

  // For code with callbacks of its own. They run while it waits, and call wake() to have `done` asked again.
  std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override;
  std::unique_ptr<kube::Call> stream(kube::Request request,
                                     std::move_only_function<void(std::string_view)> on_data,
                                     kube::ResponseHandler done) override;
  [[nodiscard]] Result<> wait_until(const std::function<bool()>& done);
  void wake() { backend_.stop(); }
  void sleep(Duration duration);
  [[nodiscard]] kube::Clock& clock() const { return backend_.clock(); }

 private:
  void wait_for(const std::function<bool()>& done);
  [[nodiscard]] static std::unexpected<Error> no_answer();

  Backend& backend_;
  kube::RetryingTransport transport_;
  Trace trace_;
  std::unique_ptr<kube::Call> deadline_;
  bool given_up_ = false;
};

}  // namespace refit::cli
