#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace refit::sim {

// "namespace/name", or the bare name of a cluster-scoped object.
[[nodiscard]] std::string object_key(std::string_view ns, std::string_view name);

// One version of a stored object: immutable, and cheap to copy. An absent one is false and reads as empty.
// Views into it last as long as any copy does.
class Object {
 public:
  Object();
  explicit Object(json::object content);

  explicit operator bool() const { return !key().empty(); }
  [[nodiscard]] JsonView view() const { return data_->value; }
  [[nodiscard]] JsonView operator[](std::string_view member) const { return view()[member]; }
  [[nodiscard]] const json::object& content() const { return data_->value.get_object(); }
  // Serialised once, however many watches and replies carry it.
  [[nodiscard]] const std::string& text() const;

  [[nodiscard]] const std::string& key() const { return data_->key; }
  [[nodiscard]] std::string_view name() const { return metadata()["name"].text(); }
  [[nodiscard]] std::string_view ns() const { return metadata()["namespace"].text(); }
  [[nodiscard]] std::string_view uid() const { return metadata()["uid"].text(); }
  [[nodiscard]] JsonView metadata() const { return view()["metadata"]; }
  [[nodiscard]] const StringMap& labels() const;
  [[nodiscard]] std::string label(std::string_view key) const { return metadata()["labels"][key].string(); }
  [[nodiscard]] std::string annotation(std::string_view key) const {
    return metadata()["annotations"][key].string();
  }
  [[nodiscard]] bool terminating() const { return static_cast<bool>(metadata()["deletionTimestamp"]); }
  // The owner reference that is marked as the controller.
  [[nodiscard]] JsonView controller() const;
  [[nodiscard]] JsonView condition(std::string_view type) const;
  [[nodiscard]] bool ready() const { return condition("Ready")["status"].text() == "True"; }

  // For nodes.
  [[nodiscard]] bool cordoned() const { return view()["spec"]["unschedulable"].boolean(); }

  // For pods.
  [[nodiscard]] std::string_view node_name() const { return view()["spec"]["nodeName"].text(); }
  [[nodiscard]] std::string_view phase() const { return view()["status"]["phase"].text(); }
  [[nodiscard]] bool finished() const { return phase() == "Succeeded" || phase() == "Failed"; }

 private:
  struct Data {
    json::value value;
    std::string key;
    mutable std::string text;
    mutable std::optional<StringMap> labels;
  };
  std::shared_ptr<const Data> data_;
};

// Adds or replaces a condition in an object's status. The transition time moves only with `status`.
void set_condition(json::object& object, std::string_view type, std::string_view status, std::string_view now,
                   std::string_view reason = {});

// The array that is a member of `parent`, created where it is missing.
json::array& array_at(json::object& parent, std::string_view member);

}  // namespace refit::sim
