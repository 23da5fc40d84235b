#include "history/operators.hpp"

#include "engine/engine.hpp"
#include "history/tap.hpp"
#include "kinds/all/kinds.hpp"
#include "kube/retrying_transport.hpp"

namespace refit::simulation {
namespace {

constexpr std::string_view lost_request = "API loses a request";
constexpr std::string_view lost_reply = "API loses a reply";
constexpr std::string_view slow_request = "API delays a request";
constexpr std::string_view answers_409 = "API answers 409";
constexpr std::string_view answers_429 = "API answers 429";
constexpr std::string_view answers_500 = "API answers 500";
constexpr std::string_view unanswered = "API is away for a request";
constexpr std::string_view late_event = "API delays a watch event";
constexpr std::string_view killed = "operator is killed between two writes";
constexpr std::string_view deposed = "operator is deposed, and its write is late";
constexpr std::string_view changes_protocol = "operator starts again with the other protocol";

constexpr std::string_view cordon_words = R"("unschedulable":true)";

// An API server gives a request up after a minute, so none is stored later than that.
constexpr Duration longest_delay = 55s;

std::string_view object_in(std::string_view path) { return path.substr(0, path.rfind("/status")); }

}  // namespace

struct Operators::Process {
  Process(Scene& scene, const std::string& name)
      : connection(scene.world.connect(name)),
        retrying(connection, scene.world.clock()),
        tap(scene, retrying, name) {}

  sim::Connection& connection;
  kube::RetryingTransport retrying;
  Tap tap;
  std::optional<engine::Engine> engine;
};

Operators::Operators(Scene& scene)
    : scene_(scene), latency_(scene.random.one_of<Duration>({2ms, 2ms, 20ms, 150ms})) {
  for (const auto name : {lost_request, lost_reply, slow_request, answers_409, answers_429, answers_500,
                          unanswered, late_event, killed, deposed})
    scene.count(name, 0);
  flaky_ = {Instant::max(), scene.random.one_of({0, 0, 2, 8})};
  if (scene.random.chance(15)) lagging_ = {Instant::max(), scene.random.below(4)};
  if (scene.random.chance(25)) last_words_ = cordon_words;
  scene.settings.agent_protocol = scene.random.one_of({"visits", "visits", "stages"});
  offer_api_faults();
  offer_operator_faults();
}

Operators::~Operators() = default;

void Operators::start() {
  scene_.leader = fmt::format("operator-{}", ++started_);
  scene_.tell(scene_.leader + " leads");
  process_ = std::make_unique<Process>(scene_, scene_.leader);
  auto& connection = process_->connection;
  connection.set_latency(latency_);
  connection.inject([this](const kube::Request& request) { return on_request(request); });
  connection.lag_watches([this](const sim::Change& change) { return watch_lag(change); });
  process_->engine.emplace(process_->tap, scene_.world.clock(), scene_.settings, kinds::all());
}

void Operators::replace_leader(std::string_view fault, Duration gap) {
  scene_.count(fault);
  scene_.tell(fmt::format("** {}", fault));
  process_.reset();
  scene_.world.clock().schedule(gap, [this] { start(); });
}

bool Operators::during(const Spell& spell) const { return scene_.stormy && scene_.world.now() < spell.until; }

void Operators::offer_spell(std::string name, int weight, Spell& spell, Duration longest,
                            std::function<int()> strength) {
  scene_.offer(std::move(name), weight, [this, &spell, longest, strength = std::move(strength)] {
    const Duration length = scene_.random.between(1s, longest);
    spell = {scene_.world.now() + length, strength()};
    return "for " + format_duration(length);
  });
}

void Operators::offer_api_faults() {
  offer_spell("API is flaky", 3, flaky_, 2min, [this] { return scene_.random.one_of({15, 40}); });
  offer_spell("API lags", 4, lagging_, 2min, [this] { return scene_.random.below(4); });
  offer_spell("API goes away", 2, away_, 3min, [this] {
    if (process_) process_->connection.close_watches();
    return 0;
  });
  scene_.offer("API expires watches", 3, [this]() -> std::string {
    if (!process_) return "";
    scene_.world.api().compact();
    process_->connection.expire_watches();
    return scene_.leader;
  });
}

void Operators::offer_operator_faults() {
  scene_.count(changes_protocol, 0);
  scene_.offer("admin changes the agent", 3, [this]() -> std::string {
    if (!process_) return "";
    auto& protocol = scene_.settings.agent_protocol;
    protocol = protocol == "visits" ? "stages" : "visits";
    replace_leader(changes_protocol, scene_.random.between(0s, 10s));
    return "to one for " + protocol;
  });
  scene_.offer("operator is to be killed", 6, [this]() -> std::string {
    if (!process_) return "";
    const int writes = scene_.random.between(1, 12);
    process_->connection.kill_after_writes(writes);
    return fmt::format("after {} more writes", writes);
  });
  scene_.offer("operator is to be deposed", 5, [this] {
    last_words_ =
        scene_.random.one_of<std::string_view>({cordon_words, cordon_words, "/eviction", "hostPID", "/"});
    return fmt::format("at its next write with {}", last_words_);
  });
}

Duration Operators::watch_lag(const sim::Change& change) {
  if (!during(lagging_)) return {};
  const int kind = change.kind->is(kube::nodes) ? 1 : change.kind->is(kube::pods) ? 2 : 3;
  if (lagging_.strength != 0 && lagging_.strength != kind) return {};
  scene_.count(late_event);
  return scene_.random.between(0s, 15s);
}

sim::Fault Operators::some_fault(const kube::Request& request) {
  auto& random = scene_.random;
  if (during(away_)) {
    scene_.count(unanswered);
    return random.chance(50) ? sim::Fault{.lose_request = true} : sim::Fault::refuse(503);
  }
  if (!during(flaky_) || !random.chance(flaky_.strength)) return {};
  const auto name = random.one_of({lost_request, lost_reply, lost_reply, slow_request, slow_request,
                                   answers_409, answers_429, answers_500});
  if (name == answers_409 && request.method == kube::Method::Get) return {};
  scene_.count(name);
  if (scene_.tracing) scene_.tell(fmt::format("** {}: {}", name, request.path));
  if (name == lost_request) return {.lose_request = true};
  if (name == lost_reply) return {.lose_reply = true};
  if (name == slow_request) return {.delay = random.between(100ms, random.chance(60) ? 3s : longest_delay)};
  if (name == answers_429) return sim::Fault::refuse(429, 1s);
  return sim::Fault::refuse(name == answers_409 ? 409 : 500);
}

void Operators::land(LateWrite& write) {
  if (std::exchange(write.landed, true)) return;
  scene_.arriving = write.sending;
  std::ignore = scene_.world.api().serve(write.request, write.sending->client);
}

// Left to chance, the next leader would mostly change the node first, and the late write would be refused.
void Operators::depose(const kube::Request& last_write) {
  auto& clock = scene_.world.clock();
  LateWrite& write = late_writes_.emplace_back(
      LateWrite{last_write, process_->tap.sending_of(last_write), scene_.random.chance(85)});
  clock.schedule(scene_.random.between(5s, longest_delay), [this, &write] { land(write); });
  clock.schedule(0ms, [this] {
    if (process_) replace_leader(deposed, scene_.random.between(2s, 10s));
    // Or the next leader would mostly decide as this one did, and the late write would be harmless.
    scene_.perform_some_act();
    for (const auto& task : scene_.between_leaders) task();
  });
}

// Refused writes count too. Real work needs a fraction of this, even with every node's pods under one path.
void Operators::check_for_write_loop(const kube::Request& request) {
  constexpr std::size_t most_in_a_minute = 150;
  auto& times = recent_writes_[request.path];
  times.push_back(scene_.world.now());
  while (times.front() + 1min < times.back()) times.pop_front();
  if (times.size() > most_in_a_minute) scene_.violate(9, "the operator writes in a loop", request.path);
}

sim::Fault Operators::on_request(const kube::Request& request) {
  sim::Fault fault = some_fault(request);
  if (request.method == kube::Method::Get) return fault;
  check_for_write_loop(request);

  auto& clock = scene_.world.clock();
  for (LateWrite& write : late_writes_) {
    if (write.overtakes && write.sending->client != scene_.leader &&
        object_in(write.request.path) == object_in(request.path))
      clock.schedule(0ms, [this, &write] { land(write); });
  }
  if (scene_.stormy && !last_words_.empty() &&
      (request.path.contains(last_words_) || request.body_text().contains(last_words_))) {
    last_words_ = {};
    depose(request);
    return {.lose_request = true};
  }
  // The connection asks for the same instant next, so the write arrives straight after this.
  clock.schedule(latency_ + fault.delay, [this, &clock, sending = process_->tap.sending_of(request)] {
    scene_.arriving = sending;
    clock.schedule(0ms, [this] {
      if (process_ && process_->connection.dead()) replace_leader(killed, scene_.random.between(1s, 20s));
    });
  });
  return fault;
}

}  // namespace refit::simulation
