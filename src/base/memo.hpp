#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace refit {

// Keeps what `make` gave for some of the latest texts, since pass after pass reads the same records. A result
// is good until the next call. It belongs to the loop's thread.
template <typename Value>
class Memo {
 public:
  explicit Memo(Value (*make)(std::string_view)) : make_(make) {}

  [[nodiscard]] const Value& operator()(std::string_view text) {
    auto& slot = slots_[std::hash<std::string_view>()(text) % slots_.size()];
    if (!slot || slot->first != text) slot = std::make_unique<Entry>(text, make_(text));
    return slot->second;
  }

 private:
  using Entry = std::pair<std::string, Value>;

  Value (*make_)(std::string_view);
  std::vector<std::unique_ptr<Entry>> slots_ = std::vector<std::unique_ptr<Entry>>(2048);
};

}  // namespace refit
