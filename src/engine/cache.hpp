#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/watcher.hpp"
#include "planner/core/cluster.hpp"

namespace refit::engine {

// Keeps one store in step with a watch and with the answers to Refit's own requests, which can be ahead
// of it. An object never goes back to an older version, and one that is gone never returns.
class Cache : public kube::WatchSink {
 public:
  explicit Cache(kube::Query query) : query_(std::move(query)) {}

  void start(kube::Transport& transport, kube::Clock& clock, std::function<void()> on_listed);
  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] const kube::Resource& resource() const { return query_.resource; }

  // The server answered with this object.
  void accept(JsonView object);
  // The server said that the object with this UID is gone.
  void forget(const std::string& key, const std::string& uid);
  // Empty if there is no such object.
  [[nodiscard]] std::string uid_of(const std::string& key) const;

 protected:
  using Held = std::shared_ptr<const model::Identity>;

  [[nodiscard]] virtual Held decode(JsonView object) const = 0;
  [[nodiscard]] virtual Held find(const std::string& key) const = 0;
  [[nodiscard]] virtual std::vector<Held> all() const = 0;
  // Null removes it.
  virtual void store(const std::string& key, Held object) = 0;

 private:
  void list_begin() override { listing_.clear(); }
  void list_item(JsonView object) override;
  void list_end(std::string_view resource_version) override;
  void changed(JsonView object) override;
  void deleted(JsonView object) override;
  void failed(const Error& error) override;

  void advance(JsonView object);

  kube::Query query_;
  std::function<void()> on_listed_;
  bool listed_ = false;
  std::string watched_version_;
  std::vector<Held> listing_;
  planner::ByName<std::string>
      gone_;  // The last version, by UID, of objects whose end the watch has yet to tell.
  std::unique_ptr<kube::Call> watch_;
};

template <typename AnyStore>
class CacheOf final : public Cache {
 public:
  using Object = typename AnyStore::Object;
  // Called when the store has changed. Either side may be null.
  using Listener = std::function<void(const Object* before, const Object* after)>;

  CacheOf(kube::Query query, AnyStore& store, Listener listener)
      : Cache(std::move(query)), store_(store), listener_(std::move(listener)) {}

 private:
  [[nodiscard]] Held decode(JsonView object) const override {
    return std::make_shared<const Object>(Object::from_json(object));
  }

  [[nodiscard]] Held find(const std::string& key) const override { return store_.held(key); }

  [[nodiscard]] std::vector<Held> all() const override {
    std::vector<Held> objects;
    objects.reserve(store_.size());
    store_.for_each([&](const auto& object) { objects.push_back(object); });
    return objects;
  }

  void store(const std::string& key, Held object) override {
    const auto after = std::static_pointer_cast<const Object>(std::move(object));
    const auto before = store_.replace(key, after);
    listener_(before.get(), after.get());
  }

  AnyStore& store_;
  Listener listener_;
};

// Whether `left` is known to be at least as new as `right`. Versions that are not numbers have no order.
[[nodiscard]] bool at_least(std::string_view left, std::string_view right);

}  // namespace refit::engine
