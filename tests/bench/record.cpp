// bench-record NODES: runs an engine in a Scene of that size, and writes its tape to standard output.
#include <cstdlib>

#include "engine/engine.hpp"
#include "kinds/all/kinds.hpp"
#include "scene.hpp"
#include "tape.hpp"

namespace refit::bench {
namespace {

// Stands between an engine and its world.
class Microphone final : public kube::Transport, public kube::Clock {
 public:
  Microphone(kube::Transport& transport, kube::Clock& clock) : transport_(transport), clock_(clock) {}

  void note(Cue::Kind kind, std::string_view text = {}, std::int64_t call = 0, int status = 0) const {
    write_cue({kind, clock_.now(), call, calls_made_, status}, text);
  }

  [[nodiscard]] Instant now() const override { return clock_.now(); }

  std::unique_ptr<kube::Call> after(Duration delay, std::move_only_function<void()> done) override {
    return clock_.after(delay, [this, call = calls_made_++, done = std::move(done)]() mutable {
      note(Cue::Kind::Timer, {}, call);
      done();
    });
  }

  std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override {
    return transport_.send(std::move(request), noting(calls_made_++, std::move(done)));
  }

  std::unique_ptr<kube::Call> stream(kube::Request request,
                                     std::move_only_function<void(std::string_view)> on_data,
                                     kube::ResponseHandler done) override {
    const auto call = calls_made_++;
    auto noting_data = [this, call, on_data = std::move(on_data)](std::string_view data) mutable {
      note(Cue::Kind::Data, data, call);
      on_data(data);
    };
    return transport_.stream(std::move(request), std::move(noting_data), noting(call, std::move(done)));
  }

 private:
  kube::ResponseHandler noting(std::int64_t call, kube::ResponseHandler done) {
    return [this, call, done = std::move(done)](Result<kube::Response> answer) mutable {
      note(Cue::Kind::Reply, answer.value().body, call, answer->status);
      done(std::move(answer));
    };
  }

  kube::Transport& transport_;
  kube::Clock& clock_;
  std::int64_t calls_made_ = 0;
};

void record(int node_count) {
  Scene scene(node_count);
  auto& connection = scene.world().connect("operator");
  Microphone microphone(connection, scene.world().clock());
  microphone.note(Cue::Kind::Phase, "start");
  microphone.note(Cue::Kind::Start);
  const engine::Engine engine(microphone, microphone, {}, kinds::all());
  const auto run_for = [&](std::chrono::seconds length) {
    for (auto second = 1s; second <= length; ++second) {
      scene.churn();
      scene.world().run_for(1s);
      if (second % 30s == 0s) microphone.note(Cue::Kind::Scrape);
    }
  };
  run_for(1min);

  microphone.note(Cue::Kind::Phase, "churn");
  run_for(3min);

  microphone.note(Cue::Kind::Phase, "rollout");
  scene.upgrade();
  run_for(6min);
  const int rebooted = scene.reboots();
  invariant(rebooted >= node_count / 20, fmt::format("the rollout gets on: {} nodes rebooted", rebooted));

  microphone.note(Cue::Kind::Phase, "relist");
  for (int i = 0; i < 2; ++i) {
    connection.expire_watches();
    run_for(15s);
  }
}

}  // namespace
}  // namespace refit::bench

int main(int count, char** arguments) {
  const auto nodes = count == 2 ? std::strtol(arguments[1], nullptr, 10) : 0;
  refit::invariant(nodes >= 100 && nodes <= 50'000, "usage: bench-record NODES, with 100 to 50000 nodes");
  refit::bench::record(static_cast<int>(nodes));
}
