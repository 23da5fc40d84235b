#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/json.hpp"
#include "model/shared.hpp"

namespace refit::model {

// Appends a text that only an equal value, with its members in the same order, gives. Quicker than JSON.
void append_key(std::string& key, JsonView value);

template <typename Value>
class InternedValue {
 public:
  template <typename Make>
  [[nodiscard]] static std::shared_ptr<const Value> find_or_make(std::string key, Make make) {
    const std::scoped_lock lock(pool().mutex);
    auto& entries = pool().entries;
    if (const auto found = entries.find(key); found != entries.end()) {
      if (auto known = found->second.lock()) return {known, &known->value_};
      entries.erase(found);
    }
    const auto made = std::make_shared<InternedValue>(std::move(key), make());
    entries.emplace(made->key_, made);
    return {made, &made->value_};
  }

  InternedValue(std::string key, Value value) : key_(std::move(key)), value_(std::move(value)) {}
  InternedValue(const InternedValue&) = delete;
  InternedValue& operator=(const InternedValue&) = delete;

  ~InternedValue() {
    const std::scoped_lock lock(pool().mutex);
    const auto found = pool().entries.find(key_);
    if (found != pool().entries.end() && found->second.expired()) pool().entries.erase(found);
  }

 private:
  struct Pool {
    std::mutex mutex;
    std::unordered_map<std::string_view, std::weak_ptr<InternedValue>> entries;
  };

  static Pool& pool() {
    static auto* const the_pool = new Pool;  // Never destroyed, since a static object may hold a value.
    return *the_pool;
  }

  std::string key_;
  Value value_;
};

// The living value that was made for this key, or else the one that `make` returns. The key must settle the
// value. A value is freed with its last holder.
template <typename Make, typename Value = std::invoke_result_t<Make>>
[[nodiscard]] Shared<Value> intern(std::string key, Make make) {
  return Shared<Value>(InternedValue<Value>::find_or_make(std::move(key), make));
}

// For a value that is decoded from `sources` and `context` alone. If all are absent, it is the empty value.
template <typename Make, typename Value = std::invoke_result_t<Make>>
[[nodiscard]] Shared<Value> intern_decoded(std::initializer_list<JsonView> sources, Make make,
                                           std::string_view context = {}) {
  std::string key;
  bool present = false;
  for (const auto source : sources) {
    append_key(key, source);
    present = present || source;
  }
  return present ? intern(std::move(key.append(context)), make) : Shared<Value>();
}

}  // namespace refit::model
