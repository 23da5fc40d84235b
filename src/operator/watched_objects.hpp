#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kube/watcher.hpp"

namespace refit::op {

// A small collection, kept whole as JSON and up to date.
class WatchedObjects final : private kube::WatchSink {
 public:
  using ByName = std::map<std::string, json::value, std::less<>>;

  WatchedObjects(kube::Transport& transport, kube::Clock& clock, kube::Query query,
                 std::move_only_function<void()> on_change);
  WatchedObjects(const WatchedObjects&) = delete;
  WatchedObjects& operator=(const WatchedObjects&) = delete;

  [[nodiscard]] const kube::Resource& resource() const { return resource_; }
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] const ByName& objects() const { return objects_; }
  // For a query by name. False if the object does not exist.
  [[nodiscard]] JsonView only() const { return objects_.empty() ? JsonView() : objects_.begin()->second; }

 private:
  void list_begin() override { listed_.clear(); }
  void list_item(JsonView object) override;
  void list_end(std::string_view resource_version) override;
  void changed(JsonView object) override;
  void deleted(JsonView object) override;
  void failed(const Error& error) override;

  kube::Resource resource_;
  std::move_only_function<void()> on_change_;
  ByName objects_;
  ByName listed_;
  bool synced_ = false;
  std::unique_ptr<kube::Call> watch_;
};

}  // namespace refit::op
