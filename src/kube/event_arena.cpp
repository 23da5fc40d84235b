#include "kube/event_arena.hpp"

#include <functional>
#include <vector>

#include "kube/bulk.hpp"

namespace refit::kube {
namespace {

// A copy of a json::value inherits its memory resource, so this one hands out its buffer only while parsing.
class EventArena final : public json::memory_resource {
 public:
  Result<json::value> parse(std::string_view text) {
    next_ = buffer_.data();
    room_ = buffer_.size();
    auto value = parse_json(text, this);
    room_ = 0;
    return value;
  }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (std::align(alignment, bytes, next_, room_) == nullptr) return ::operator new(bytes);
    room_ -= bytes;
    return std::exchange(next_, static_cast<char*>(next_) + bytes);
  }

  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const std::less<const void*> before;
    if (before(block, buffer_.data()) || before(&buffer_.back(), block)) ::operator delete(block);
  }

  [[nodiscard]] bool do_is_equal(const json::memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::vector<char> buffer_ = std::vector<char>(std::size_t{256} << 10);  // Larger events spill to the heap.
  void* next_ = nullptr;
  std::size_t room_ = 0;
};

}  // namespace

Result<json::value> parse_in_arena(std::string_view text) {
  thread_local EventArena arena;
  return arena.parse(text);
}

Result<json::value> body_in_arena(const Resource& resource, const Result<Response>& answer) {
  if (answer && answer->ok()) {
    if (auto body = parse_in_arena(without_bulk(resource, answer->body)); body && body->is_object())
      return body;
  }
  return body_of(answer);
}

}  // namespace refit::kube
