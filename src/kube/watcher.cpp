#include "kube/watcher.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kube/backoff.hpp"
#include "kube/bulk.hpp"
#include "kube/event_arena.hpp"
#include "kube/server_json.hpp"
#include "kube/shared_call.hpp"

namespace refit::kube {
namespace {

constexpr std::size_t max_event_bytes = std::size_t{64} << 20;
// A watch that stayed open this long was healthy, even if it brought nothing.
constexpr Duration healthy_watch_age = 1s;
// How long past `timeoutSeconds` the server may take to close a watch.
constexpr Duration close_allowance = 30s;

// Whether a Status says that the server cannot serve the version asked for: too old, or too new.
bool needs_new_list(int code, JsonView status) {
  return code == 410 || std::ranges::any_of(status["details"]["causes"].items(), [](JsonView cause) {
           return cause["reason"].text() == "ResourceVersionTooLarge";
         });
}

class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  // The jitter is seeded from the clock, so that a simulation repeats exactly.
  Watcher(Transport& transport, Clock& clock, Query query, WatchSink& sink)
      : transport_(transport),
        clock_(clock),
        query_(std::move(query)),
        sink_(&sink),
        backoff_(clock.now().time_since_epoch().count() + std::hash<std::string>()(query_.path(""))) {}

  void resume() { version_.empty() ? start_list() : start_watch(); }

  void cancel() {
    sink_ = nullptr;
    call_.reset();
    deadline_.reset();
  }

 private:
  void start_list() {
    list_begun_ = false;
    call_ = list(
        transport_, query_, [this](JsonView item) { on_list_item(item); },
        [this](const Result<std::string>& version) { on_list_end(version); });
  }

  // The sink hears of a list only once the server has answered. False if the sink dropped the handle.
  bool begin_list_once() {
    if (!std::exchange(list_begun_, true)) sink_->list_begin();
    return sink_ != nullptr;
  }

  void on_list_item(JsonView item) {
    const auto self = shared_from_this();
    if (begin_list_once()) sink_->list_item(item);
  }

  void on_list_end(const Result<std::string>& version) {
    const auto self = shared_from_this();
    if (version) {
      if (std::exchange(absent_, false)) backoff_.reset();
      version_ = *version;
      version_.empty() ? resume_after(backoff_.next()) : start_watch();
      if (begin_list_once()) sink_->list_end(*version);
    } else if (version.error().kind == ErrorKind::NotFound && !list_begun_) {
      resume_after(backoff_.next());
      if (!std::exchange(absent_, true) && begin_list_once()) sink_->list_end({});
    } else {
      absent_ = false;
      retry(version.error());
    }
  }

  void start_watch() {
    const auto limit = std::chrono::floor<std::chrono::seconds>(backoff_.between(5min, 10min));
    Request request = get(
        query_.path(fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                                url_escape(version_), limit.count())));
    request.timeout = 0s;
    request.busy = is_of_nodes_or_pods(query_.resource);
    opened_at_ = clock_.now();
    progressed_ = false;
    partial_line_.clear();
    deadline_ = clock_.after(limit + close_allowance, [this] { resume_after(0ms); });
    call_ = transport_.stream(
        std::move(request), [this](std::string_view data) { on_data(data); },
        [this](const Result<Response>& answer) { on_closed(answer); });
  }

  // Events are one to a line. Whole lines are parsed where they lie; only a split one is copied.
  void on_data(std::string_view data) {
    const auto self = shared_from_this();
    for (;;) {
      const std::size_t end = data.find('\n');
      if (partial_line_.size() + std::min(end, data.size()) > max_event_bytes)
        return reject_event("larger than the limit of 64 MiB");
      if (end == std::string_view::npos) break;
      if (partial_line_.empty()) {
        on_line(data.substr(0, end));
      } else {
        on_line(std::exchange(partial_line_, {}).append(data.substr(0, end)));
      }
      if (!deadline_) return;  // The event ended this watch.
      data.remove_prefix(end + 1);
    }
    partial_line_ += data;
  }

  void on_line(std::string_view line) {
    if (trim(line).empty()) return;
    auto parsed = parse_in_arena(without_bulk(query_.resource, line));
    if (!parsed) parsed = parse_server_json(line);
    if (!parsed) return reject_event(parsed.error().message);
    const std::string_view type = JsonView(*parsed)["type"].text();
    const JsonView object = JsonView(*parsed)["object"];
    if (type == "ERROR") {
      return on_refused({static_cast<int>(object["code"].integer(500)), to_text(object.value())});
    }
    const std::string_view version = object["metadata"]["resourceVersion"].text();
    if (version.empty()) return reject_event("without a resourceVersion");
    progressed_ |= version != version_;
    version_ = version;
    if (type == "ADDED" || type == "MODIFIED") {
      sink_->changed(object);
    } else if (type == "DELETED") {
      sink_->deleted(object);
    }
  }

  void on_closed(const Result<Response>& answer) {
    const auto self = shared_from_this();
    if (answer && !answer->ok()) return on_refused(*answer);
    if (progressed_) backoff_.reset();
    if (!answer) return retry(answer.error());
    if (clock_.now() - opened_at_ >= healthy_watch_age) backoff_.reset();
    // Under load the server closes watches every second or so, and a pause would only add to the lag.
    resume_after(pause_unless_first());
  }

  void on_refused(const Response& refusal) {
    if (progressed_) backoff_.reset();
    const auto status = parse_json(refusal.body);
    if (refusal.status == 404 || needs_new_list(refusal.status, status ? JsonView(*status) : JsonView())) {
      version_.clear();
      return resume_after(pause_unless_first());
    }
    const auto body = body_of(refusal);
    body ? reject_event("an error without a cause") : retry(body.error());
  }

  // Watching again would bring the same event, so only a list gets past it.
  void reject_event(std::string_view fault) {
    version_.clear();
    retry({ErrorKind::Unavailable, fmt::format("a watch event is {}", fault)});
  }

  // Nothing the first time. A server that keeps ending watches at once is not hammered.
  Duration pause_unless_first() {
    const bool again = backoff_.failing();
    const Duration pause = backoff_.next();
    return again ? pause : 0ms;
  }

  void retry(const Error& error) {
    resume_after(backoff_.next());
    sink_->failed({error.kind, fmt::format("watching {}: {}", query_.resource.plural, error.message)});
  }

  void resume_after(Duration pause) {
    call_ = clock_.after(pause, [this] { resume(); });
    deadline_.reset();
  }

  Transport& transport_;
  Clock& clock_;
  Query query_;
  WatchSink* sink_;  // Null once cancelled.
  Backoff backoff_;

  std::string version_;  // Where to resume. Empty: a list is needed.
  bool list_begun_ = false;
  bool absent_ = false;  // The sink knows that the kind has no definition.

  Instant opened_at_;
  bool progressed_ = false;  // The open watch has moved `version_`.
  std::string partial_line_;

  std::unique_ptr<Call> call_;      // The list, the watch, or the pause before either.
  std::unique_ptr<Call> deadline_;  // Set exactly while a watch is open.
};

}  // namespace

std::unique_ptr<Call> watch(Transport& transport, Clock& clock, Query query, WatchSink& sink) {
  if (auto direct = transport.watch_directly(query, sink)) return direct;
  auto watcher = std::make_shared<Watcher>(transport, clock, std::move(query), sink);
  watcher->resume();
  return handle_of(std::move(watcher));
}

}  // namespace refit::kube
