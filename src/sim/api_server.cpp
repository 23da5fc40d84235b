#include "sim/api_server.hpp"

#include <algorithm>

#include "sim/admission.hpp"

namespace refit::sim {
namespace {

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

// Discards what a write to `part` may not change.
void keep_to_part(const Kind& kind, const Object& old, json::object& content, Part part) {
  if (part == Part::Main) {
    if (kind.has_status) copy_member(content, old.content(), "status");
  } else {
    copy_member(content, old.content(), "spec");
    // The status endpoints of nodes and pods also take labels and annotations.
    if (!kind.group.empty()) copy_member(content, old.content(), "metadata");
  }
  json::object& metadata = object_at(content, {"metadata"});
  for (const char* member : {"namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
                             "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    copy_member(metadata, old.metadata().object(), member);
  }
  copy_member(content, old.content(), "apiVersion");
  copy_member(content, old.content(), "kind");
}

Answer<> check_finalizers(const Kind& kind, const Object& old, const json::object& content) {
  if (!old.terminating()) return {};
  const json::array& before = old.metadata()["finalizers"].array();
  for (const json::value& finalizer : metadata_in(content)["finalizers"].array()) {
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

void raise_generation(const Kind& kind, const Object& old, json::object& content) {
  if (kind.has_generation()) {
    object_at(content, {"metadata"})["generation"] = old.metadata()["generation"].integer() + 1;
  }
}

}  // namespace

ApiServer::ApiServer(VirtualClock& clock) : clock_(clock) {
  for (Kind& kind : built_in_kinds()) store_.define(std::move(kind));
}

std::string ApiServer::next_uid() { return fmt::format("00000000-0000-4000-8000-{:012x}", ++serial_); }

Answer<Object> ApiServer::existing(const Kind& kind, std::string_view key) const {
  Object object = store_.get(kind.resource(), key);
  if (!object) return not_found(kind, key.substr(key.find('/') + 1));
  return object;
}

Answer<Object> ApiServer::create(const Kind& kind, json::object content, std::string_view writer) {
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
  TRY(validate(kind, content, Object()));
  const JsonView stamped = metadata_in(content);
  if (store_.get(kind.resource(), object_key(stamped["namespace"].text(), stamped["name"].text()))) {
    return already_exists(kind, stamped["name"].text());
  }
  return store_.put(kind, std::move(content), writer);
}

Answer<Object> ApiServer::import(json::object content) {
  const Object given(content);
  const Kind* kind = store_.find_kind(given["apiVersion"].text(), given["kind"].text());
  if (kind == nullptr) {
    return bad_request(fmt::format(R"(no matches for kind "{}" in version "{}")", given["kind"].text(),
                                   given["apiVersion"].text()));
  }
  TRY(validate(*kind, content, Object()));
  if (store_.get(kind->resource(), given.key())) return already_exists(*kind, given.name());
  if (given.uid().empty()) object_at(content, {"metadata"})["uid"] = next_uid();
  return store_.put(*kind, std::move(content), "import");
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
  return replace(kind, old, std::move(content), part, writer);
}

Answer<Object> ApiServer::patch(const Kind& kind, std::string_view key, const json::value& patch,
                                PatchType type, Part part, std::string_view writer) {
  const Object old = TRY(existing(kind, key));
  if (!patch.is_object()) return bad_request("a patch must be a JSON object");
  json::value patched = old.view().value();
  if (type == PatchType::Strategic) {
    apply_strategic_patch(patched, patch);
  } else {
    apply_merge_patch(patched, patch);
  }
  return replace(kind, old, std::move(patched.get_object()), part, writer);
}

Answer<Object> ApiServer::replace(const Kind& kind, const Object& old, json::object content, Part part,
                                  std::string_view writer) {
  const JsonView given = metadata_in(content);
  if (given["name"].text() != old.name()) {
    return bad_request(fmt::format("the name of the object ({}) does not match the name on the URL ({})",
                                   given["name"].text(), old.name()));
  }
  if (const auto version = given["resourceVersion"].text();
      !version.empty() && version != old.metadata()["resourceVersion"].text()) {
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

  keep_to_part(kind, old, content, part);
  normalise(kind, content);
  TRY(validate(kind, content, old));
  TRY(check_finalizers(kind, old, content));
  if (content == old.content()) return old;

  const json::value* spec = content.if_contains("spec");
  if ((spec != nullptr ? JsonView(*spec) : JsonView()).value() != old["spec"].value()) {
    raise_generation(kind, old, content);
  }
  if (old.terminating() && old.metadata()["deletionGracePeriodSeconds"].integer() == 0 &&
      metadata_in(content)["finalizers"].array().empty()) {
    // The reply keeps the old resource version, as the real server's does.
    store_.erase(kind, old, writer);
    return Object(std::move(content));
  }
  return store_.put(kind, std::move(content), writer);
}

Answer<Object> ApiServer::remove(const Kind& kind, std::string_view key, const DeleteOptions& options,
                                 std::string_view writer) {
  Object old = TRY(existing(kind, key));
  const auto require = [&](std::string_view what, std::string_view wanted, JsonView stored) -> Answer<> {
    if (wanted.empty() || wanted == stored.text()) return {};
    return conflict(kind, old.name(),
                    fmt::format("the {0} in the precondition ({1}) does not match the {0} in record ({2})",
                                what, wanted, stored.text()));
  };
  TRY(require("UID", options.uid, old.metadata()["uid"]));
  TRY(require("ResourceVersion", options.resource_version, old.metadata()["resourceVersion"]));

  const std::int64_t grace = grace_period(kind, old, options);
  if (grace == 0 && old.metadata()["finalizers"].array().empty()) {
    store_.erase(kind, old, writer);
    return old;
  }
  // A second deletion can only shorten the grace period.
  if (old.terminating() && grace >= old.metadata()["deletionGracePeriodSeconds"].integer()) return old;

  json::object content = old.content();
  object_at(content, {"metadata"})["deletionTimestamp"] = format_time(clock_.now() + grace * 1s);
  object_at(content, {"metadata"})["deletionGracePeriodSeconds"] = grace;
  if (!old.terminating()) raise_generation(kind, old, content);
  return store_.put(kind, std::move(content), writer);
}

void ApiServer::edit(const kube::Resource& resource, std::string_view key, std::string_view writer,
                     const std::function<void(json::object&)>& change) {
  const Object old = store_.get(resource, key);
  if (!old) return;
  const Kind& kind = store_.kind(resource);
  json::object content = old.content();
  change(content);
  normalise(kind, content);
  if (content != old.content()) store_.put(kind, std::move(content), writer);
}

void ApiServer::compact() {
  store_.compact();
  listings_.clear();
}

}  // namespace refit::sim
