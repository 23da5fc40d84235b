#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/watcher.hpp"
#include "planner/core/cluster.hpp"

namespace refit::engine {

// Keeps one store in sync with a watch and with the answers to Refit's own requests, which can be ahead
// of it. An object never goes back to an older version, and one that is gone never returns.
class Cache : public kube::WatchSink {
 public:
  Cache(std::string_view kind, kube::Query query) : kind_(kind), query_(std::move(query)) {}

  void start(kube::Transport& transport, kube::Clock& clock, std::function<void()> on_listed);
  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] std::string_view kind() const { return kind_; }
  [[nodiscard]] const kube::Query& query() const { return query_; }
  // Why Refit could not act on such an object. Empty if it could.
  [[nodiscard]] virtual std::string problem_of(JsonView object) const = 0;

  // The server answered with this object.
  void accept(JsonView object);
  // The server said that the object with this UID is gone.
  void forget(const std::string& key, const std::string& uid);
  // Empty if there is no such object.
  [[nodiscard]] std::string uid_of(const std::string& key) const;

 protected:
  using Ptr = std::shared_ptr<const model::Identity>;

  [[nodiscard]] virtual Ptr decode(JsonView object) const = 0;
  [[nodiscard]] virtual Ptr find(const std::string& key) const = 0;
  [[nodiscard]] virtual std::vector<Ptr> all() const = 0;
  // Null removes it.
  virtual void store(const std::string& key, Ptr object) = 0;

 private:
  void list_begin() override { listing_.clear(); }
  void list_item(JsonView object) override;
  void list_end(std::string_view resource_version) override;
  void changed(JsonView object) override;
  void deleted(JsonView object) override;
  void failed(const Error& error) override;

  void advance(JsonView object);

  std::string_view kind_;
  kube::Query query_;
  std::function<void()> on_listed_;
  bool listed_ = false;
  std::string watched_version_;
  std::vector<Ptr> listing_;
  planner::ByName<std::string>
      gone_;  // The last version, by UID, of objects whose end the watch has yet to tell.
  std::unique_ptr<kube::Call> watch_;
};

// Whether `left` is known to be at least as new as `right`. Versions that are not numbers have no order.
[[nodiscard]] bool at_least(std::string_view left, std::string_view right);

}  // namespace refit::engine
