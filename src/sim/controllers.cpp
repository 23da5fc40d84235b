#include "sim/controllers.hpp"

namespace refit::sim {

void Controller::watch(const kube::Resource& resource, Observer observer) {
  subscriptions_.push_back(api_.store().observe(resource, std::move(observer)));
}

void Controller::watch_everything(Observer observer) {
  subscriptions_.push_back(api_.store().observe(std::move(observer)));
}

void Controller::mark(std::string key) {
  marked_.insert(std::move(key));
  if (next_pass_) return;
  next_pass_ = api_.clock().after(delay_, [this] {
    next_pass_.reset();
    for (const std::string& each : std::exchange(marked_, {})) sync(each);
  });
}

void Controller::mark_after(const std::string& key, Duration delay) {
  alarms_[key] = api_.clock().after(delay, [this, key] {
    alarms_.erase(key);
    mark(key);
  });
}

void give_to(const Object& owner, json::object& object) {
  json::object& metadata = object_at(object, {"metadata"});
  metadata["namespace"] = owner.ns();
  array_at(metadata, "ownerReferences")
      .push_back(json::object{{"apiVersion", owner["apiVersion"].text()},
                              {"kind", owner["kind"].text()},
                              {"name", owner.name()},
                              {"uid", owner.uid()},
                              {"controller", true},
                              {"blockOwnerDeletion", true}});
}

void Controller::create_pod(const Object& owner, json::object pod_template, std::string_view writer) {
  give_to(owner, pod_template);
  object_at(pod_template, {"metadata"})["generateName"] = fmt::format("{}-", owner.name());
  const auto made = api_.create(store().kind(kube::pods), std::move(pod_template), writer);
  if (!made && made.error().code == 403) mark_after(owner.key(), 30s);  // Admission may change its mind.
}

void Controller::delete_pod(const Object& pod, std::string_view writer,
                            std::optional<std::int64_t> grace_seconds) {
  // It can only fail by being gone already.
  std::ignore = api_.remove(store().kind(kube::pods), pod.key(), {.grace_seconds = grace_seconds}, writer);
}

}  // namespace refit::sim
