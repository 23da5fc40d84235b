#pragma once

#include <memory>
#include <ranges>
#include <utility>

namespace refit::model {

// An immutable value of which many objects hold one copy; see intern(). It reads as the value itself.
template <typename Value>
class Shared {
 public:
  Shared() = default;
  Shared(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}
  explicit Shared(std::shared_ptr<const Value> value) : value_(std::move(value)) {}

  [[nodiscard]] const Value& operator*() const {
    static const Value none{};
    return value_ ? *value_ : none;
  }
  [[nodiscard]] const Value* operator->() const { return &**this; }
  operator const Value&() const { return **this; }

  [[nodiscard]] auto begin() const
    requires std::ranges::range<Value>
  {
    return (**this).begin();
  }
  [[nodiscard]] auto end() const
    requires std::ranges::range<Value>
  {
    return (**this).end();
  }

  [[nodiscard]] bool operator==(const Shared& other) const {
    return value_ == other.value_ || **this == *other;
  }

 private:
  std::shared_ptr<const Value> value_;
};

}  // namespace refit::model
