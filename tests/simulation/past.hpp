#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/store.hpp"

namespace refit::simulation {

using sim::Object;
using Version = std::uint64_t;

// Its plural and its group.
using KindName = std::pair<std::string_view, std::string_view>;
[[nodiscard]] inline KindName name_of(const kube::Resource& resource) {
  return {resource.plural, resource.group};
}

// Every state that each object has been in.
class Past {
 public:
  struct State {
    Version version = 0;
    Object object;     // Absent before a creation and after a removal.
    Version sent = 0;  // The store's when the write that made this state was sent.
  };
  using States = std::span<const State>;

  void note(const sim::Change& change, Version sent);

  // From the state that was current at `version` to the present one. Never empty.
  [[nodiscard]] States since(const kube::Resource& resource, std::string_view key, Version version) const;
  // The first state of the object with that UID.
  [[nodiscard]] const State& birth(const kube::Resource& resource, std::string_view key,
                                   std::string_view uid) const;
  // Those that are gone included.
  [[nodiscard]] std::vector<std::string> keys(const kube::Resource& resource) const;

 private:
  using Timelines = std::map<std::string, std::vector<State>, std::less<>>;
  std::map<KindName, Timelines> kinds_;
};

// The object existed and passed the test the whole time.
template <typename Test>
[[nodiscard]] bool always(Past::States states, Test test) {
  return std::ranges::all_of(states,
                             [&](const Past::State& each) { return each.object && test(each.object); });
}

template <typename Test>
[[nodiscard]] bool ever(Past::States states, Test test) {
  return std::ranges::any_of(states,
                             [&](const Past::State& each) { return each.object && test(each.object); });
}

// What an operator had been told when it sent a write. Whatever happened later, it could not have known.
struct Sending {
  struct Read {
    Version asked = 0;
    Instant answered;
  };

  std::string client;
  Instant time;
  bool is_eviction = false;
  Version version = 0;                     // The store's.
  Version started = 0;                     // The store's when this operator began to lead.
  std::map<KindName, Version> watches;     // The last that each has delivered.
  std::map<std::string, Read> node_reads;  // The last uncached ones, by node.
  std::map<std::string, Read> pod_reads;

  [[nodiscard]] Version heard(const kube::Resource& resource) const;
};

}  // namespace refit::simulation
