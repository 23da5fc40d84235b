#pragma once

#include "engine/cache.hpp"

namespace refit::engine {

// Either side may be null.
template <typename Object>
struct Change {
  const Object* before;
  const Object* after;

  [[nodiscard]] const Object& object() const { return after != nullptr ? *after : *before; }
  // Both are versions of one object.
  [[nodiscard]] bool is_update() const {
    return before != nullptr && after != nullptr && before->uid == after->uid;
  }
  [[nodiscard]] bool keeps_spec() const { return is_update() && before->generation == after->generation; }
};

// Keeps the stores up to date, and tells of their changes once every one has been listed.
class Informers {
 public:
  template <typename AnyStore>
  using Handler = std::function<void(const Change<typename AnyStore::Object>&)>;

  // `owner` has the store, and perhaps indexes of it, which its reindex() keeps.
  template <typename Owner, typename AnyStore>
  void watch(std::string_view kind, kube::Query query, Owner& owner, AnyStore& store) {
    auto cache = std::make_unique<CacheOf<AnyStore>>(kind, std::move(query), store, synced_);
    if constexpr (const typename AnyStore::Object* none = nullptr; requires { owner.reindex(none, none); })
      cache->reindex = [&owner](const auto& change) { owner.reindex(change.before, change.after); };
    by_store_[&store] = caches_.emplace_back(std::move(cache)).get();
  }
  template <typename AnyStore>
  void on_change(const AnyStore& store, Handler<AnyStore> handler) {
    static_cast<CacheOf<AnyStore>*>(by_store_.at(&store))->handlers.push_back(std::move(handler));
  }

  void start(kube::Transport& transport, kube::Clock& clock, const std::function<void()>& on_synced) {
    for (const auto& cache : caches_) {
      cache->start(transport, clock, [this, on_synced] {
        if (std::ranges::all_of(caches_, &Cache::listed) && !std::exchange(synced_, true)) on_synced();
      });
    }
  }
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] const auto& caches() const { return caches_; }
  // Of two with one plural, Refit writes only to the first.
  [[nodiscard]] Cache& cache(std::string_view plural) const {
    const auto found =
        std::ranges::find(caches_, plural, [](const auto& each) { return each->query().resource.plural; });
    invariant(found != caches_.end(), "Refit writes only what it watches");
    return **found;
  }

 private:
  template <typename AnyStore>
  struct CacheOf final : Cache {
    using Object = typename AnyStore::Object;

    CacheOf(std::string_view kind, kube::Query query, AnyStore& its_store, const bool& is_synced)
        : Cache(kind, std::move(query)), objects(its_store), synced(is_synced) {}

    [[nodiscard]] std::string problem_of(JsonView object) const override {
      if constexpr (requires { &Object::problem; }) return Object::from_json(object).problem;
      return {};
    }
    [[nodiscard]] Ptr decode(JsonView object) const override {
      return std::make_shared<const Object>(Object::from_json(object));
    }
    [[nodiscard]] Ptr find(const std::string& key) const override { return objects.held(key); }
    [[nodiscard]] std::vector<Ptr> all() const override {
      std::vector<Ptr> held;
      held.reserve(objects.size());
      objects.for_each([&](const auto& object) { held.push_back(object); });
      return held;
    }
    void store(const std::string& key, Ptr object) override {
      const auto after = std::static_pointer_cast<const Object>(std::move(object));
      const auto before = objects.replace(key, after);
      if (reindex) reindex({before.get(), after.get()});
      if (!synced) return;
      for (const auto& handler : handlers) handler({before.get(), after.get()});
    }

    AnyStore& objects;
    const bool& synced;
    Handler<AnyStore> reindex;
    std::vector<Handler<AnyStore>> handlers;
  };

  std::vector<std::unique_ptr<Cache>> caches_;
  std::map<const void*, Cache*> by_store_;
  bool synced_ = false;
};

}  // namespace refit::engine
