// bench-play: plays the tape on standard input to an engine, and prints what each phase cost as a line of
// JSON. Only the time inside the engine's turns counts, and it is CPU time.
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <unordered_map>

#include "ballast.hpp"
#include "base/json.hpp"
#include "engine/engine.hpp"
#include "kinds/all/kinds.hpp"
#include "tape.hpp"

namespace refit::bench {
namespace {

// Stands in for an engine's world.
class Speaker final : public kube::Transport, public kube::Clock {
 public:
  struct Pending {
    std::string path;
    std::move_only_function<void()> on_time;
    std::move_only_function<void(std::string_view)> on_data;
    kube::ResponseHandler on_reply;
  };

  // Returns the call that the cue is for, if it is for one.
  std::shared_ptr<Pending> move_to(const Cue& cue) {
    invariant(cue.calls_made == calls_made_, "the engine does as the recorded one did");
    now_ = cue.time;
    const auto found = pending_.find(cue.call);
    return found == pending_.end() ? nullptr : found->second;
  }

  [[nodiscard]] Instant now() const override { return now_; }

  std::unique_ptr<kube::Call> after(Duration /*delay*/, std::move_only_function<void()> done) override {
    return add({.on_time = std::move(done)});
  }

  std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override {
    return add({.path = std::move(request.path), .on_reply = std::move(done)});
  }

  std::unique_ptr<kube::Call> stream(kube::Request request,
                                     std::move_only_function<void(std::string_view)> on_data,
                                     kube::ResponseHandler done) override {
    return add({.path = std::move(request.path), .on_data = std::move(on_data), .on_reply = std::move(done)});
  }

 private:
  struct Handle final : kube::Call {
    Handle(Speaker& speaker, std::int64_t number) : owner(speaker), call(number) {}
    // The callback may own other handles, so it must be out of the map before it is destroyed.
    ~Handle() override { owner.pending_.extract(call); }

    Speaker& owner;
    std::int64_t call;
  };

  std::unique_ptr<kube::Call> add(Pending pending) {
    pending_.emplace(calls_made_, std::make_shared<Pending>(std::move(pending)));
    return std::make_unique<Handle>(*this, calls_made_++);
  }

  std::unordered_map<std::int64_t, std::shared_ptr<Pending>> pending_;
  std::int64_t calls_made_ = 0;
  Instant now_;
};

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

struct Phase {
  std::string name;
  double seconds = 0;
  double longest_turn = 0;
  std::string longest_turn_for;
  std::int64_t events = 0;
  std::size_t event_bytes = 0;

  void print() const {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{}\n", to_text(json::object{{"phase", name},
                                            {"seconds", seconds},
                                            {"longest_turn", longest_turn},
                                            {"longest_turn_for", longest_turn_for},
                                            {"events", events},
                                            {"event_bytes", event_bytes},
                                            {"peak_kib", usage.ru_maxrss}}));
  }
};

class Player {
 public:
  void play() {
    Cue cue;
    for (std::string text; read_cue(cue, text);) {
      const auto call = speaker_.move_to(cue);
      if (cue.kind == Cue::Kind::Phase) {
        if (!phase_.name.empty()) phase_.print();
        phase_ = {text};
      } else {
        time_turn(cue, call.get(), std::move(text));
      }
      text = {};
    }
    phase_.print();
  }

 private:
  void time_turn(const Cue& cue, Speaker::Pending* call, std::string text) {
    const bool from_server = cue.kind == Cue::Kind::Data || cue.kind == Cue::Kind::Reply;
    if (from_server) text = with_ballast(call->path, std::move(text));
    if (cue.kind == Cue::Kind::Data) {
      phase_.events += std::ranges::count(text, '\n');
      phase_.event_bytes += text.size();
    }
    const double start = cpu_seconds();
    take_turn(cue, call, std::move(text));
    const double seconds = cpu_seconds() - start;
    phase_.seconds += seconds;
    if (seconds <= phase_.longest_turn) return;
    phase_.longest_turn = seconds;
    phase_.longest_turn_for =
        from_server ? call->path : (cue.kind == Cue::Kind::Scrape ? "metrics" : "passes");
  }

  void take_turn(const Cue& cue, Speaker::Pending* call, std::string text) {
    switch (cue.kind) {
      case Cue::Kind::Phase: break;
      case Cue::Kind::Start: engine_.emplace(speaker_, speaker_, model::Settings{}, kinds::all()); break;
      case Cue::Kind::Timer: call->on_time(); break;
      case Cue::Kind::Data: call->on_data(text); break;
      case Cue::Kind::Reply:
        call->on_reply(kube::Response{static_cast<int>(cue.status), std::move(text)});
        break;
      case Cue::Kind::Scrape: std::ignore = engine_->metrics(); break;
    }
  }

  Speaker speaker_;
  std::optional<engine::Engine> engine_;
  Phase phase_;
};

}  // namespace
}  // namespace refit::bench

int main() { refit::bench::Player().play(); }
