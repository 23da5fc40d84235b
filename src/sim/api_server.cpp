#include "sim/api_server.hpp"

#include <algorithm>
#include <charconv>

#include "sim/admission.hpp"

namespace refit::sim {
namespace {

constexpr std::string_view uid_prefix = "00000000-0000-4000-8000-";

JsonView metadata_in(const json::object& content) {
  const json::value* metadata = content.if_contains("metadata");
  return metadata != nullptr ? JsonView(*metadata) : JsonView();
}

void copy_member(json::object& to, const json::object& from, std::string_view member) {
  if (const json::value* value = from.if_contains(member)) {
    to[member] = *value;
  } else {
    to.erase(member);
  }
}

// Those of `content`, and `more`.
Members members_of(const json::object& content, Members more) {
  for (const auto& member : content) {
    if (std::ranges::count(more, std::string_view(member.key())) == 0) more.emplace_back(member.key());
  }
  return more;
}

// Discards what a write to `part` may not change.
void keep_to_part(const Kind& kind, const Object& old, Members& members, json::object& content, Part part) {
  std::erase_if(members, [&](std::string_view member) {
    if (member == "apiVersion" || member == "kind") return true;
    if (part == Part::Main) return kind.has_status && member == "status";
    // The status endpoints of nodes and pods also take labels and annotations.
    return member != "status" && (member != "metadata" || !kind.group.empty());
  });
  json::object& metadata = object_at(content, {"metadata"});
  for (const char* member : {"namespace", "uid", "generation", "creationTimestamp", "deletionTimestamp",
                             "deletionGracePeriodSeconds"}) {
    copy_member(metadata, old.metadata().object(), member);
  }
}

Answer<> check_finalizers(const Kind& kind, const Object& old, const Object& next) {
  if (!old.terminating()) return {};
  const json::array& before = old.metadata()["finalizers"].array();
  for (const json::value& finalizer : next.metadata()["finalizers"].array()) {
    if (std::ranges::find(before, finalizer) == before.end()) {
      return invalid_field(kind, old.name(), "metadata.finalizers",
                           "Forbidden: no new finalizers can be added if the object is being deleted");
    }
  }
  return {};
}

// Conditions merge by type. Every other list is replaced, which is true of all that Refit patches.
void apply_strategic_patch(json::value& target, json::value patch) {
  const json::array entries = JsonView(patch)["status"]["conditions"].array();
  if (JsonView(patch)["status"]["conditions"]) {
    json::object& status = object_at(patch.get_object(), {"status"});
    status.erase("conditions");
    status.erase("$setElementOrder/conditions");
  }
  apply_merge_patch(target, patch);
  for (const JsonView entry : entries) {
    json::array& conditions = array_at(object_at(target.get_object(), {"status"}), "conditions");
    auto* found = std::ranges::find(conditions, entry["type"].text(),
                                    [](JsonView each) { return each["type"].text(); });
    if (entry["$patch"].text() != "delete") {
      apply_merge_patch(found != conditions.end() ? *found : conditions.emplace_back(nullptr), entry.value());
    } else if (found != conditions.end()) {
      conditions.erase(found);
      if (conditions.empty()) object_at(target.get_object(), {"status"}).erase("conditions");
    }
  }
}

std::int64_t grace_period(const Kind& kind, const Object& object, const DeleteOptions& options) {
  if (!kind.is(kube::pods) || object.node_name().empty() || object.finished()) return 0;
  return options.grace_seconds.value_or(object["spec"]["terminationGracePeriodSeconds"].integer(30));
}

Object with_next_generation(const Kind& kind, const Object& object) {
  if (!kind.has_generation()) return object;
  json::object content = object.copy_of({"metadata"});
  object_at(content, {"metadata"})["generation"] = object.metadata()["generation"].integer() + 1;
  return object.with({"metadata"}, std::move(content));
}

}  // namespace

ApiServer::ApiServer(VirtualClock& clock) : clock_(clock) {
  for (Kind& kind : built_in_kinds()) store_.define(std::move(kind));
}

std::string ApiServer::next_uid() { return fmt::format("{}{:012x}", uid_prefix, ++serial_); }

Answer<Object> ApiServer::existing(const Kind& kind, std::string_view key) const {
  Object object = store_.get(kind.resource(), key);
  if (!object) return not_found(kind, key.substr(key.find('/') + 1));
  return object;
}

Answer<Object> ApiServer::create(const Kind& kind, json::object content, std::string_view writer) {
  return store_.put(kind, TRY(admit(kind, std::move(content))), writer);
}

Answer<Object> ApiServer::admit(const Kind& kind, json::object content) {
  content["apiVersion"] = kind.api_version();
  content["kind"] = kind.name;
  if (kind.has_status && !kind.is(kube::nodes)) content.erase("status");
  if (!metadata_in(content)["resourceVersion"].text().empty()) {
    return std::unexpected(Refusal{500, "", "resourceVersion should not be set on objects to be created"});
  }

  json::object& metadata = object_at(content, {"metadata"});
  metadata["uid"] = next_uid();
  metadata["creationTimestamp"] = format_time(clock_.now());
  metadata.erase("deletionTimestamp");
  if (kind.has_generation()) metadata["generation"] = 1;
  if (!kind.namespaced) metadata.erase("namespace");
  const std::string prefix = metadata_in(content)["generateName"].string();
  if (!metadata.contains("name") && !prefix.empty()) {
    metadata["name"] = fmt::format("{}{:05x}", prefix.substr(0, 58), serial_);
  }

  if (kind.is(kube::pods)) admit_pod(content);
  normalise(kind, content);
  Object object(std::move(content));
  TRY(validate(kind, object, Object()));
  if (kind.is(kube::pods)) TRY(check_pod_security(object, store_.get(kube::namespaces, object.ns())));
  if (store_.get(kind.resource(), object.key())) return already_exists(kind, object.name());
  return object;
}

Answer<Object> ApiServer::import(json::object content) {
  if (metadata_in(content)["uid"].text().empty()) object_at(content, {"metadata"})["uid"] = next_uid();
  const Object given(std::move(content));
  // A copy of another simulated cluster must not give its UIDs out again.
  if (given.uid().starts_with(uid_prefix)) {
    decltype(serial_) taken = 0;
    std::from_chars(given.uid().begin() + uid_prefix.size(), given.uid().end(), taken, 16);
    serial_ = std::max(serial_, taken);
  }
  const Kind* kind = store_.find_kind(given["apiVersion"].text(), given["kind"].text());
  if (kind == nullptr) {
    return bad_request(fmt::format(R"(no matches for kind "{}" in version "{}")", given["kind"].text(),
                                   given["apiVersion"].text()));
  }
  TRY(validate(*kind, given, Object()));
  if (store_.get(kind->resource(), given.key())) return already_exists(*kind, given.name());
  return store_.put(*kind, given, "import");
}

Answer<Object> ApiServer::update(const Kind& kind, json::object content, Part part, std::string_view writer) {
  const JsonView metadata = metadata_in(content);
  const Object old = TRY(existing(kind, object_key(metadata["namespace"].text(), metadata["name"].text())));
  if (const auto uid = metadata["uid"].text(); !uid.empty() && uid != old.uid()) {
    return conflict(
        kind, old.name(),
        fmt::format("Precondition failed: UID in precondition: {}, UID in object meta: {}", uid, old.uid()));
  }
  if ((kind.custom || kind.is(kube::leases)) && metadata["resourceVersion"].text().empty()) {
    return invalid_field(kind, old.name(), "metadata.resourceVersion",
                         "Invalid value: 0: must be specified for an update");
  }
  Members members = members_of(content, old.members());
  return replace(kind, old, std::move(members), std::move(content), part, writer);
}

Answer<Object> ApiServer::patch(const Kind& kind, std::string_view key, const json::value& patch,
                                PatchType type, Part part, std::string_view writer) {
  const Object old = TRY(existing(kind, key));
  if (!patch.is_object()) return bad_request("a patch must be a JSON object");
  Members members = members_of(patch.get_object(), {"metadata"});
  json::value patched = old.copy_of(members);
  if (type == PatchType::Strategic) {
    apply_strategic_patch(patched, patch);
  } else {
    apply_merge_patch(patched, patch);
  }
  return replace(kind, old, std::move(members), std::move(patched.get_object()), part, writer);
}

Answer<Object> ApiServer::replace(const Kind& kind, const Object& old, Members members, json::object content,
                                  Part part, std::string_view writer) {
  const JsonView given = metadata_in(content);
  if (given["name"].text() != old.name()) {
    return bad_request(fmt::format("the name of the object ({}) does not match the name on the URL ({})",
                                   given["name"].text(), old.name()));
  }
  if (const auto version = given["resourceVersion"].text(); !version.empty() && version != old.version()) {
    return conflict(
        kind, old.name(),
        "the object has been modified; please apply your changes to the latest version and try again");
  }
  // A custom resource's status endpoint discards the metadata first, so a UID guards nothing there.
  const bool checks_uid = !kind.custom || part == Part::Main;
  if (const auto uid = given["uid"].text(); checks_uid && !uid.empty() && uid != old.uid()) {
    return invalid_field(kind, old.name(), "metadata.uid",
                         fmt::format(R"(Invalid value: "{}": field is immutable)", uid));
  }

  keep_to_part(kind, old, members, content, part);
  normalise(kind, content);
  Object next = old.with(members, std::move(content));
  TRY(validate(kind, next, old));
  TRY(check_finalizers(kind, old, next));
  if (next.is_unchanged_from(old)) return old;

  if (!next.has_same("spec", old)) next = with_next_generation(kind, next);
  if (old.terminating() && old.metadata()["deletionGracePeriodSeconds"].integer() == 0 &&
      next.metadata()["finalizers"].array().empty()) {
    // The reply keeps the old resource version, as the real server's does.
    store_.erase(kind, old, writer);
    return next;
  }
  return store_.put(kind, next, writer);
}

Answer<Object> ApiServer::remove(const Kind& kind, std::string_view key, const DeleteOptions& options,
                                 std::string_view writer) {
  Object old = TRY(existing(kind, key));
  const auto require = [&](std::string_view what, std::string_view wanted,
                           std::string_view stored) -> Answer<> {
    if (wanted.empty() || wanted == stored) return {};
    return conflict(kind, old.name(),
                    fmt::format("the {0} in the precondition ({1}) does not match the {0} in record ({2})",
                                what, wanted, stored));
  };
  TRY(require("UID", options.uid, old.uid()));
  TRY(require("ResourceVersion", options.resource_version, old.version()));

  const std::int64_t grace = grace_period(kind, old, options);
  if (grace == 0 && !options.in_foreground && old.metadata()["finalizers"].array().empty()) {
    store_.erase(kind, old, writer);
    return old;
  }
  // A second deletion can only shorten the grace period.
  if (old.terminating() && grace >= old.metadata()["deletionGracePeriodSeconds"].integer()) return old;

  json::object content = old.copy_of({"metadata"});
  object_at(content, {"metadata"})["deletionTimestamp"] = format_time(clock_.now() + grace * 1s);
  object_at(content, {"metadata"})["deletionGracePeriodSeconds"] = grace;
  if (options.in_foreground)
    array_at(object_at(content, {"metadata"}), "finalizers").emplace_back("foregroundDeletion");
  const Object next = old.with({"metadata"}, std::move(content));
  return store_.put(kind, old.terminating() ? next : with_next_generation(kind, next), writer);
}

void ApiServer::edit(const kube::Resource& resource, std::string_view key, std::string_view writer,
                     const std::function<void(json::object&)>& change) {
  edit(resource, key, store_.get(resource, key).members(), writer, change);
}

void ApiServer::edit(const kube::Resource& resource, std::string_view key, const Members& members,
                     std::string_view writer, const std::function<void(json::object&)>& change) {
  const Object old = store_.get(resource, key);
  if (!old) return;
  const Kind& kind = store_.kind(resource);
  json::object content = old.copy_of(members);
  change(content);
  normalise(kind, content);
  put_if_changed(kind, old, old.with(members, std::move(content)), writer);
}

void ApiServer::set_status(const kube::Resource& resource, std::string_view key, json::object status,
                           std::string_view writer) {
  const Object old = store_.get(resource, key);
  json::object content;
  content["status"] = std::move(status);
  if (old) put_if_changed(store_.kind(resource), old, old.with({"status"}, std::move(content)), writer);
}

void ApiServer::put_if_changed(const Kind& kind, const Object& old, const Object& next,
                               std::string_view writer) {
  if (!next.is_unchanged_from(old)) store_.put(kind, next, writer);
}

void ApiServer::compact() {
  store_.compact();
  listings_.clear();
}

}  // namespace refit::sim
