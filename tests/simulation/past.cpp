#include "past.hpp"

namespace refit::simulation {

void Past::note(const sim::Change& change, Version sent) {
  auto& timeline = kinds_[name_of(change.kind->resource())][change.object().key()];
  if (timeline.empty()) timeline.emplace_back();
  timeline.push_back({change.version, change.after, sent});
}

Past::States Past::since(const kube::Resource& resource, std::string_view key, Version version) const {
  static const std::vector<State> never(1);
  const auto kind = kinds_.find(name_of(resource));
  if (kind == kinds_.end()) return never;
  const auto found = kind->second.find(key);
  if (found == kind->second.end()) return never;
  const auto& timeline = found->second;
  return {std::prev(std::ranges::upper_bound(timeline, version, {}, &State::version)), timeline.end()};
}

const Past::State& Past::birth(const kube::Resource& resource, std::string_view key,
                               std::string_view uid) const {
  const auto states = since(resource, key, 0);
  const auto found = std::ranges::find(states, uid, [](const State& each) { return each.object.uid(); });
  invariant(found != states.end(), "an object that is referred to has existed");
  return *found;
}

std::vector<std::string> Past::keys(const kube::Resource& resource) const {
  std::vector<std::string> all;
  if (const auto kind = kinds_.find(name_of(resource)); kind != kinds_.end()) {
    for (const auto& item : kind->second) all.push_back(item.first);
  }
  return all;
}

Version Sending::heard(const kube::Resource& resource) const {
  const auto found = watches.find(name_of(resource));
  return found == watches.end() ? started : std::max(started, found->second);
}

}  // namespace refit::simulation
