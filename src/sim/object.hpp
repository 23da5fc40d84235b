#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace refit::sim {

// "namespace/name", or the bare name of a cluster-scoped object.
[[nodiscard]] std::string object_key(std::string_view ns, std::string_view name);

// The names of some of an object's top-level members, such as "metadata" and "status".
using Members = std::vector<std::string>;

// One version of a stored object: immutable, and cheap to copy. An absent one is false and reads as empty.
// Views into it last as long as any copy does.
//
// Versions share the top-level members that are equal, and their text, so a write costs only what it changes.
// To that end the resource version is kept beside the metadata, as in etcd: text() and view() have it, and
// metadata() does not.
class Object {
 public:
  Object();
  explicit Object(json::object content);

  // The named members, to be changed and given to with().
  [[nodiscard]] json::object copy_of(const Members& members) const;
  // Has the named members as `content` has them, or lacks them if that does.
  [[nodiscard]] Object with(const Members& members, json::object content) const;
  [[nodiscard]] Object at_version(std::uint64_t version) const;
  // One must have come from the other, or be absent. Two absent members are equal.
  [[nodiscard]] bool has_same(std::string_view member, const Object& other) const;
  // For an object that came from `earlier`.
  [[nodiscard]] bool is_unchanged_from(const Object& earlier) const;
  [[nodiscard]] Members members() const;

  explicit operator bool() const { return !key().empty(); }
  [[nodiscard]] JsonView operator[](std::string_view member) const;
  // The first call copies the whole object.
  [[nodiscard]] JsonView view() const;
  // Shows the whole object with no copy. Until `look` returns, no version of the object may be read.
  void lend(const std::function<void(JsonView)>& look) const;
  [[nodiscard]] std::string text() const;
  // Only what tells which version it is, and whether it is gone.
  [[nodiscard]] std::string brief_text() const;
  // The same, between two other texts.
  [[nodiscard]] std::string text_within(std::string_view before, std::string_view after) const;

  [[nodiscard]] const std::string& key() const { return header().key; }
  [[nodiscard]] std::string_view name() const { return header().name; }
  [[nodiscard]] std::string_view ns() const { return header().ns; }
  [[nodiscard]] std::string_view uid() const { return header().uid; }
  [[nodiscard]] const std::string& version() const { return data_->version; }
  [[nodiscard]] JsonView metadata() const { return header().value; }
  [[nodiscard]] const StringMap& labels() const;
  [[nodiscard]] std::string label(std::string_view key) const { return metadata()["labels"][key].string(); }
  [[nodiscard]] std::string annotation(std::string_view key) const {
    return metadata()["annotations"][key].string();
  }
  [[nodiscard]] bool terminating() const { return header().terminating; }
  // The owner reference that is marked as the controller.
  [[nodiscard]] JsonView controller() const { return header().controller; }
  [[nodiscard]] JsonView condition(std::string_view type) const;
  [[nodiscard]] bool ready() const { return condition("Ready")["status"].text() == "True"; }

  // For nodes.
  [[nodiscard]] bool cordoned() const { return (*this)["spec"]["unschedulable"].boolean(); }

  // For pods.
  [[nodiscard]] std::string_view node_name() const { return data_->node_name; }
  [[nodiscard]] std::string_view phase() const { return (*this)["status"]["phase"].text(); }
  [[nodiscard]] bool finished() const { return phase() == "Succeeded" || phase() == "Failed"; }

 private:
  struct Member {
    std::string member_name;
    mutable json::value value;  // Only lend() moves it, and back.
    mutable std::string text;
  };
  struct Header : Member {
    explicit Header(json::object metadata);

    std::string key;
    std::string_view name;
    std::string_view ns;
    std::string_view uid;
    JsonView controller;
    bool terminating = false;
    mutable std::optional<StringMap> labels;
  };
  struct Data {
    std::shared_ptr<const Header> header;
    std::vector<std::shared_ptr<const Member>> others;
    std::string version;
    std::string_view node_name;
    mutable json::value whole;
  };

  [[nodiscard]] const Header& header() const { return *data_->header; }
  [[nodiscard]] std::shared_ptr<Data> fork() const;

  std::shared_ptr<const Data> data_;
};

// Adds or replaces a condition in an object's status. The transition time moves only with `status`.
void set_condition(json::object& object, std::string_view type, std::string_view status, std::string_view now,
                   std::string_view reason = {});

}  // namespace refit::sim
