#pragma once

#include <functional>
#include <list>

#include "kube/clock.hpp"
#include "planner/core/store.hpp"

namespace refit::engine {

enum class Priority : std::uint8_t {
  Refresh,  // Nodes whose reports are needed before anything is decided. Their plans are not carried out.
  Nodes,
  Objects,
  Status,   // Objects whose status holds no decisions.
  Backlog,  // Nodes where a refresh found something to do. They yield to nodes with news.
};

// Keys that are to be reconciled, in the order in which they came. Repeats collapse.
class Keys {
 public:
  Priority priority;
  std::function<void(const std::string&)> reconcile;
  std::function<bool()> may_run = [] { return true; };
  bool is_slow = false;  // One of them is a whole turn of the loop.

  Keys(Priority its_priority, const std::function<void()>& on_added)
      : priority(its_priority), on_added_(on_added) {}

  void add(const std::string& key) {
    const auto [place, is_new] = places_.try_emplace(key);
    if (!is_new) return;
    place->second = order_.insert(order_.end(), &place->first);
    on_added_();
  }
  void add_first(const std::string& key) {
    add(key);
    order_.splice(order_.begin(), order_, places_.at(key));
  }
  [[nodiscard]] std::size_t size() const { return order_.size(); }
  [[nodiscard]] bool contains(std::string_view key) const { return places_.contains(key); }
  [[nodiscard]] std::string take() {
    auto taken = places_.extract(*order_.front());
    order_.pop_front();
    return std::move(taken.key());
  }

 private:
  const std::function<void()>& on_added_;
  using Order = std::list<const std::string*>;

  Order order_;
  Lookup<Order::iterator> places_;
};

// All that is to be reconciled: by priority, and among equals in the order in which the queues were made.
struct WorkQueue {
  std::function<void()> wake = [] {};
  std::list<Keys> queues;

  Keys& make(Priority priority, std::function<void(const std::string&)> reconcile) {
    const auto place = std::ranges::upper_bound(queues, priority, {}, &Keys::priority);
    auto& keys = *queues.emplace(place, priority, wake);
    keys.reconcile = std::move(reconcile);
    return keys;
  }
  // Null if nothing may run.
  [[nodiscard]] Keys* next() {
    const auto found =
        std::ranges::find_if(queues, [](const Keys& each) { return each.size() > 0 && each.may_run(); });
    return found == queues.end() ? nullptr : &*found;
  }
};

// Queues a key when its time has come.
class Alarm {
 public:
  void set(kube::Clock& clock, std::optional<Instant> time, Keys& keys, const std::string& key) {
    // The wall clock can jump, so a distant time is approached an hour at a time.
    call_ = time ? clock.after(std::clamp<Duration>(*time - clock.now(), 1ms, 1h),
                               [&keys, key] { keys.add(key); })
                 : nullptr;
  }

 private:
  std::unique_ptr<kube::Call> call_;
};

}  // namespace refit::engine
