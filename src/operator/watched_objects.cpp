#include "operator/watched_objects.hpp"

#include "base/log.hpp"

namespace refit::op {

WatchedObjects::WatchedObjects(kube::Transport& transport, kube::Clock& clock, kube::Query query,
                               std::move_only_function<void()> on_change)
    : resource_(query.resource),
      on_change_(std::move(on_change)),
      watch_(kube::watch(transport, clock, std::move(query), *this)) {}

void WatchedObjects::list_item(JsonView object) {
  listed_[object["metadata"]["name"].string()] = object.value();
}

void WatchedObjects::list_end(std::string_view /*resource_version*/) {
  objects_ = std::exchange(listed_, {});
  synced_ = true;
  on_change_();
}

void WatchedObjects::changed(JsonView object) {
  objects_[object["metadata"]["name"].string()] = object.value();
  on_change_();
}

void WatchedObjects::deleted(JsonView object) {
  objects_.erase(object["metadata"]["name"].string());
  on_change_();
}

void WatchedObjects::failed(const Error& error) { log::warn("{}", error.message); }

}  // namespace refit::op
