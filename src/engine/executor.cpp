#include "engine/executor.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "kube/event_arena.hpp"

namespace refit::engine {
namespace {

constexpr std::size_t most_in_flight = 48;
constexpr std::size_t most_waiting_events = 2000;
// Up to here, loading them all costs an API server less than the PodLister's way can cost in waiting.
constexpr std::size_t few_pods = 1000;

bool is_gone(JsonView answer) {
  const auto metadata = answer["metadata"];
  return answer["kind"].text() == "Status" ||
         (metadata["finalizers"].array().empty() && metadata["deletionGracePeriodSeconds"].integer() == 0);
}

// A proxy can answer 404 too, and knows nothing of the object.
bool says_not_found(const Result<kube::Response>& answer, std::string_view name) {
  if (!answer || answer->status != 404) return false;
  const auto status = parse_json(answer->body).value_or(nullptr);
  return JsonView(status)["details"]["name"].text() == name;
}

json::object event_manifest(const planner::Event& event, Instant now) {
  constexpr std::size_t max_message_bytes = 1024;
  const auto& [kind, name, uid] = event.subject;
  const auto* api = model::api_of_kind(kind);
  const auto api_version = kind == "Node" || kind == "Pod" ? "v1"
                           : api != nullptr                ? api->api_version()
                                                           : std::string(model::own::api_version);
  json::object subject{{"apiVersion", api_version}, {"kind", kind}, {"name", name}, {"uid", uid}};
  if (!event.ns.empty()) subject["namespace"] = event.ns;
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", json::object{{"generateName", name + "-"}}},
          {"involvedObject", std::move(subject)},
          {"type", event.warning ? "Warning" : "Normal"},
          {"reason", event.reason},
          {"message", shorten(event.message, max_message_bytes)},
          {"source", json::object{{"component", (api != nullptr ? api : event.source)->event_source()}}},
          {"firstTimestamp", format_time(now)},
          {"lastTimestamp", format_time(now)},
          {"count", 1}};
}

}  // namespace

Executor::Executor(kube::Transport& transport, kube::Clock& clock, const planner::Cluster& cluster,
                   Informers& informers, std::function<void()> on_room)
    : clock_(clock),
      cluster_(cluster),
      informers_(informers),
      on_room_(std::move(on_room)),
      pod_lister_(transport, cluster.settings.ns),
      open_(transport) {}

void Executor::send(kube::Request request, kube::ResponseHandler done) {
  if (request.perishable) return launch({std::move(request), std::move(done)});
  waiting_.push_back({std::move(request), std::move(done)});
  pump();
}

void Executor::pump() {
  for (; !waiting_.empty() && open_.size() < most_in_flight; waiting_.pop_front())
    launch(std::move(waiting_.front()));
  for (; !events_.empty() && open_.size() < most_in_flight / 2; events_.pop_front()) {
    launch({std::move(events_.front()), [](const Result<kube::Response>& answer) {
              if (answer && answer->ok()) return;
              log::warn("cannot record an event: {}", kube::body_of(answer).error().message);
            }});
  }
}

void Executor::launch(Waiting waiting) {
  open_.send(std::move(waiting.request),
             [this, done = std::move(waiting.done)](Result<kube::Response> answer) mutable {
               done(std::move(answer));
               pump();
               on_room_();
             });
}

void Executor::write(kube::Request request, const kube::Resource& resource, model::Identity target,
                     Done done) {
  const bool deletes = request.method == kube::Method::Delete;
  send(std::move(request), [this, deletes, resource, target = std::move(target),
                            done = std::move(done)](const Result<kube::Response>& answer) {
    auto& cache = informers_.cache(resource.plural);
    const auto body = kube::body_in_arena(resource, answer);
    if (deletes && (body ? is_gone(*body) : says_not_found(answer, target.name))) {
      cache.forget(target.key(), target.uid);
      return done({});
    }
    if (body) {
      cache.accept(*body);
      return done({});
    }
    const Result<> failure = fail(body.error().kind, "cannot write {} {}: {}", resource.plural, target.key(),
                                  body.error().message);
    const auto kind = failure.error().kind;
    log::write(kind == ErrorKind::Conflict ? log::Level::Debug : log::Level::Warn, failure.error().message);
    if (kind == ErrorKind::Denied) return done(failure);
    read_until_answered(resource, target, 250ms, [done, failure] { done(failure); });
  });
}

void Executor::read(const kube::Resource& resource, model::Identity target, Done done) {
  auto request = kube::get(resource.path(target.ns, target.name));
  // A 404 speaks only of the object that was known when the request left.
  target.uid = informers_.cache(resource.plural).uid_of(target.key());
  send(std::move(request), [this, resource, target = std::move(target),
                            done = std::move(done)](const Result<kube::Response>& answer) {
    const auto body = kube::body_in_arena(resource, answer);
    if (body) {
      informers_.cache(resource.plural).accept(*body);
    } else if (says_not_found(answer, target.name)) {
      informers_.cache(resource.plural).forget(target.key(), target.uid);
    } else {
      return done(std::unexpected(body.error()));
    }
    done({});
  });
}

// The pods first: if the node is still cordoned after that, none can have been scheduled in between.
void Executor::read_pods_and_node(const std::string& name, std::function<void(const Result<Instant>&)> done) {
  planner::ByName<std::string> known;
  for (const auto* pod : cluster_.pods_on(name)) known.emplace(pod->uid, pod->key());
  auto take_list = [this, name, known = std::move(known),
                    done = std::move(done)](const Result<kube::Response>& answer) mutable {
    auto list = kube::body_in_arena(kube::pods, answer);
    if (list && JsonView(*list)["kind"].text() != "PodList")
      list = fail(ErrorKind::Unavailable, "the server's answer is no list of pods");
    if (!list)
      return done(
          about("cannot list the pods of node " + name, Result<Instant>(std::unexpected(list.error()))));
    auto& pods = informers_.cache(kube::pods.plural);
    for (const auto pod : JsonView(*list)["items"].items()) {
      pods.accept(pod);
      known.erase(pod["metadata"]["uid"].string());
    }
    for (const auto& [uid, key] : known) pods.forget(key, uid);
    read(kube::nodes, {name}, [listed = clock_.now(), done = std::move(done)](const Result<>& outcome) {
      done(outcome ? Result<Instant>(listed) : std::unexpected(outcome.error()));
    });
  };
  if (cluster_.pods.size() <= few_pods) return send(list_pods_on(name), std::move(take_list));
  pod_lister_.list(name, std::move(take_list));
}

void Executor::read_until_answered(const kube::Resource& resource, model::Identity target, Duration delay,
                                   std::function<void()> done) {
  read(resource, target, [this, resource, target, delay, done = std::move(done)](const Result<>& outcome) {
    if (outcome || outcome.error().kind != ErrorKind::Unavailable) return done();
    const auto slot = timers_.emplace(timers_.end());
    *slot = clock_.after(delay, [this, slot, resource, target, delay, done] {
      read_until_answered(resource, target, std::min<Duration>(delay * 2, 5s), done);
      timers_.erase(slot);
    });
  });
}

void Executor::perform(planner::Action action, Done done, bool perishable) {
  const auto resource_of = [&](std::string_view plural) { return informers_.cache(plural).query().resource; };
  std::visit(
      Overloaded{
          [&](planner::PutObject& put) {
            const auto resource = resource_of(put.plural);
            const JsonView metadata = put.manifest.at("metadata");
            const model::Identity target{metadata["name"].string(), metadata["namespace"].string()};
            const bool starts_step = planner::starts_step(action);
            if (starts_step)
              log::info("creating {} {}", resource == kube::jobs ? "Job" : "pod", target.key());
            auto request = !metadata["resourceVersion"]
                               ? kube::create(resource.collection_path(target.ns), std::move(put.manifest))
                               : kube::update(resource.path(target.ns, target.name), std::move(put.manifest));
            request.perishable = perishable && starts_step;
            write(std::move(request), resource, target, std::move(done));
          },
          [&](planner::PatchObject& change) { patch_object(std::move(change), std::move(done)); },
          [&](const planner::DeleteObject& deletion) {
            const auto& object = deletion.object;
            const auto resource = resource_of(deletion.plural);
            const auto path = resource.path(object.ns, object.name);
            write(resource == kube::jobs
                      ? kube::remove_in_foreground(path, object.uid)
                      : kube::remove_if_unchanged(path, object.uid, object.resource_version),
                  resource, object, std::move(done));
          },
          [&](const planner::DeletePod& deletion) {
            const auto& pod = deletion.pod;
            auto request = kube::remove(kube::pods.path(pod.ns, pod.name), pod.uid, deletion.grace_seconds);
            request.perishable = perishable;
            write(std::move(request), kube::pods, pod, std::move(done));
          },
          [](const auto&) { invariant(false, "the node reconciler performs the other actions"); },
      },
      action);
}

void Executor::perform_all(const std::vector<planner::Action>& actions, const Done& done) {
  const auto progress = std::make_shared<std::pair<std::size_t, Result<>>>(actions.size(), Result<>());
  for (const auto& action : actions) {
    perform(action, [progress, done](const Result<>& outcome) {
      auto& [remaining, overall] = *progress;
      if (overall) overall = outcome;
      if (--remaining == 0) done(overall);
    });
  }
}

void Executor::patch_object(planner::PatchObject change, Done done) {
  const auto resource = informers_.cache(change.plural).query().resource;
  object_at(change.patch, {"metadata"})["resourceVersion"] = change.object.resource_version;
  write(
      kube::merge_patch(resource.path(change.object.ns, change.object.name, change.to_status ? "status" : ""),
                        std::move(change.patch)),
      resource, change.object,
      [this, events = std::move(change.events), done = std::move(done)](const Result<>& outcome) {
        if (outcome) std::ranges::for_each(events, [this](const auto& event) { announce(event); });
        done(outcome);
      });
}

void Executor::announce(const planner::Event& event) {
  if (cluster_.settings.forecasts) return;
  log::write(event.warning ? log::Level::Warn : log::Level::Info,
             fmt::format("{}{}{}: {}", event.subject.text(), event.ns.empty() ? "" : " in ", event.ns,
                         event.message));
  if (event.only_logged || events_.size() >= most_waiting_events) return;
  // Events of cluster-scoped objects live in the default namespace.
  events_.push_back(kube::create(kube::events.collection_path(event.ns.empty() ? "default" : event.ns),
                                 event_manifest(event, clock_.now())));
  pump();
}

}  // namespace refit::engine
