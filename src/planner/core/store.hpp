#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/lookup.hpp"

namespace refit::planner {

using Names = std::set<std::string, std::less<>>;

template <typename Value>
using ByName = std::map<std::string, Value, std::less<>>;

// The objects of one kind, by Identity::key().
template <typename Kind>
struct Store : ByName<std::shared_ptr<const Kind>> {
  using Object = Kind;
  using Ptr = std::shared_ptr<const Kind>;

  [[nodiscard]] const Object* get(std::string_view key) const { return held(key).get(); }

  [[nodiscard]] Ptr held(std::string_view key) const {
    const auto found = this->find(key);
    return found == this->end() ? nullptr : found->second;
  }

  [[nodiscard]] std::vector<const Object*> in_namespace(const std::string& ns) const {
    std::vector<const Object*> objects;
    for (auto item = this->lower_bound(ns + "/"); item != this->end() && item->second->ns == ns; ++item) {
      objects.push_back(item->second.get());
    }
    return objects;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& item : *this) visit(item.second);
  }

  template <typename Test>
  [[nodiscard]] bool any(Test test) const {
    return std::ranges::any_of(*this, [&](const auto& item) { return test(*item.second); });
  }
  // Those that pass the test, the oldest first, which is their order at the gate.
  template <typename Test>
  [[nodiscard]] std::vector<const Object*> oldest_first(Test test) const {
    std::vector<const Object*> objects;
    for (const auto& item : *this) {
      if (test(*item.second)) objects.push_back(item.second.get());
    }
    std::ranges::stable_sort(objects, {}, &Object::created);
    return objects;
  }
  // Gives what was there. Null removes it.
  Ptr replace(const std::string& key, const Ptr& object) {
    auto before = std::exchange((*this)[key], object);
    if (!object) this->erase(key);
    return before;
  }
};

// Sets the entry, or removes it. Returns whether that is a change.
template <typename Value>
bool replace_entry(ByName<Value>& entries, const std::string& key, const std::optional<Value>& value) {
  const auto had = entries.extract(key);
  if (value) entries.emplace(key, *value);
  return had ? value != had.mapped() : value.has_value();
}

// A store for a namespaced kind that has too many objects to keep a second copy of each one's key.
template <typename Kind>
class LargeStore {
 public:
  using Object = Kind;
  using Ptr = std::shared_ptr<const Kind>;

  [[nodiscard]] std::size_t size() const { return objects_.size(); }
  [[nodiscard]] const Object* get(std::string_view key) const { return held(key).get(); }

  [[nodiscard]] Ptr held(std::string_view key) const {
    const auto found = objects_.find(place_of(key));
    return found == objects_.end() ? nullptr : *found;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& object : objects_) visit(object);
  }

  [[nodiscard]] std::vector<const Object*> in_namespace(const std::string& ns) const {
    std::vector<const Object*> objects;
    for (auto item = objects_.lower_bound(Place(ns, "")); item != objects_.end() && (*item)->ns == ns; ++item)
      objects.push_back(item->get());
    return objects;
  }

  Ptr replace(const std::string& key, const Ptr& object) {
    auto next = objects_.lower_bound(place_of(key));
    Ptr before;
    if (next != objects_.end() && place_of(*next) == place_of(key)) before = objects_.extract(next++).value();
    if (object) objects_.insert(next, object);
    return before;
  }

 private:
  using Place = std::pair<std::string_view, std::string_view>;

  static Place place_of(Place place) { return place; }
  static Place place_of(const Ptr& object) { return {object->ns, object->name}; }
  static Place place_of(std::string_view key) {
    const auto slash = key.find('/');
    return slash == std::string_view::npos ? Place("", key)
                                           : Place(key.substr(0, slash), key.substr(slash + 1));
  }

  struct Order {
    using is_transparent = void;
    bool operator()(const auto& left, const auto& right) const { return place_of(left) < place_of(right); }
  };

  std::set<Ptr, Order> objects_;
};

// A store's objects by something other than their names. Each list is in order of namespace and name.
template <typename Kind>
class Index {
 public:
  using Objects = std::vector<const Kind*>;

  [[nodiscard]] const Objects& at(std::string_view key) const {
    static const Objects none;
    const auto found = lists_.find(key);
    return found == lists_.end() ? none : found->second;
  }

  // `sign` is 1 to add the object and -1 to take it away.
  void count(const std::string& key, const Kind& object, int sign) {
    auto& list = lists_[key];
    const auto by_name = [](const Kind* each) { return std::tie(each->ns, each->name); };
    if (sign > 0) {
      list.insert(std::ranges::upper_bound(list, by_name(&object), {}, by_name), &object);
    } else if (std::erase(list, &object); list.empty()) {
      lists_.erase(key);
    }
  }

 private:
  Lookup<Objects> lists_;
};

}  // namespace refit::planner
