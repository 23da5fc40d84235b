#include "engine/cache.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace refit::engine {

bool at_least(std::string_view left, std::string_view right) {
  const auto is_number = [](std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  };
  if (!is_number(left) || !is_number(right)) return left == right;
  return std::pair(left.size(), left) >= std::pair(right.size(), right);
}

void Cache::start(kube::Transport& transport, kube::Clock& clock, std::function<void()> on_listed) {
  on_listed_ = std::move(on_listed);
  watch_ = kube::watch(transport, clock, query_, *this);
}

void Cache::accept(JsonView object) {
  // Otherwise the watch has told of this version already, and perhaps of the object's end.
  if (!at_least(watched_version_, object["metadata"]["resourceVersion"].text())) advance(object);
}

void Cache::advance(JsonView object) {
  const auto identity = model::Identity::from_json(object);
  const auto key = identity.key();
  const auto known = find(key);
  if (gone_.contains(identity.uid) || (known && at_least(known->resource_version, identity.resource_version)))
    return;
  store(key, decode(object));
}

void Cache::forget(const std::string& key, const std::string& uid) {
  const auto known = find(key);
  if (!known || known->uid != uid) return;
  gone_.emplace(uid, known->resource_version);
  store(key, nullptr);
}

std::string Cache::uid_of(const std::string& key) const {
  const auto known = find(key);
  return known ? known->uid : "";
}

void Cache::list_item(JsonView object) {
  const auto identity = model::Identity::from_json(object);
  auto known = find(identity.key());
  // An unchanged object is shared with the store, so that listing again costs little memory.
  const bool same =
      known && known->resource_version == identity.resource_version && known->uid == identity.uid;
  listing_.push_back(same ? std::move(known) : decode(object));
}

void Cache::list_end(std::string_view resource_version) {
  // A list that is older than what was watched comes from a restored store, and only it can be believed.
  const bool rewound = listed_ && !at_least(resource_version, watched_version_);
  const auto is_ahead = [&](std::string_view version) {
    return !rewound && !at_least(resource_version, version);
  };
  auto listing = std::exchange(listing_, {});
  auto was_gone = std::exchange(gone_, {});
  for (const auto& [uid, version] : was_gone) {
    if (is_ahead(version)) gone_.emplace(uid, version);
  }
  const auto place = [](const Ptr& object) { return std::tie(object->ns, object->name); };
  std::ranges::stable_sort(listing, {}, place);
  for (const auto& object : all()) {
    if (!std::ranges::binary_search(listing, place(object), {}, place) && !is_ahead(object->resource_version))
      store(object->key(), nullptr);
  }
  for (auto& object : listing) {
    const auto key = object->key();
    const auto known = find(key);
    if (!rewound && was_gone.contains(object->uid)) {
      gone_.emplace(object->uid, object->resource_version);
    } else if (known != object && !(known && is_ahead(known->resource_version))) {
      store(key, std::move(object));
    }
  }
  watched_version_ = resource_version;
  listed_ = true;
  on_listed_();
}

void Cache::changed(JsonView object) {
  watched_version_ = object["metadata"]["resourceVersion"].text();
  advance(object);
}

void Cache::deleted(JsonView object) {
  const auto identity = model::Identity::from_json(object);
  watched_version_ = identity.resource_version;
  gone_.erase(identity.uid);
  if (const auto known = find(identity.key()); known && known->uid == identity.uid)
    store(identity.key(), nullptr);
}

void Cache::failed(const Error& error) { log::write(log::Level::Warn, error.message); }

}  // namespace refit::engine
