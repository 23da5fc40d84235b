#include "sim/object.hpp"

#include <algorithm>

namespace refit::sim {

std::string object_key(std::string_view ns, std::string_view name) {
  return ns.empty() ? std::string(name) : std::string(ns).append("/").append(name);
}

Object::Header::Header(json::object metadata) : Member{"metadata", std::move(metadata)} {
  value.get_object().reserve(value.get_object().size() + 1);  // For lend(), which must move no member.
  const JsonView view(value);
  name = view["name"].text();
  ns = view["namespace"].text();
  uid = view["uid"].text();
  key = object_key(ns, name);
  terminating = static_cast<bool>(view["deletionTimestamp"]);
  for (const JsonView owner : view["ownerReferences"].array()) {
    if (!controller && owner["controller"].boolean()) controller = owner;
  }
}

Object::Object() {
  static const Data absent{std::make_shared<Header>(json::object())};
  data_ = std::shared_ptr<const Data>(std::shared_ptr<void>(), &absent);
}

Object::Object(json::object content) : Object() {
  const json::value* metadata = content.if_contains("metadata");
  const auto data = fork();
  if (metadata != nullptr) data->version = JsonView(*metadata)["resourceVersion"].text();
  data_ = data;
  Members all;
  for (const auto& member : content) all.emplace_back(member.key());
  *this = with(all, std::move(content));
}

std::shared_ptr<Object::Data> Object::fork() const {
  return std::make_shared<Data>(Data{data_->header, data_->others, data_->version, data_->node_name});
}

json::object Object::copy_of(const Members& members) const {
  json::object content(members.size());
  for (const std::string& member : members) {
    if (const JsonView value = (*this)[member]) content.emplace(member, value.value());
  }
  return content;
}

Object Object::with(const Members& members, json::object content) const {
  const auto data = fork();
  for (const std::string& member : members) {
    json::value* given = content.if_contains(member);
    json::value value = given != nullptr ? std::move(*given) : nullptr;
    if (member == "metadata") {
      json::object& metadata = value.is_object() ? value.get_object() : value.emplace_object();
      metadata.erase("resourceVersion");
      if (value != header().value) data->header = std::make_shared<Header>(std::move(metadata));
    } else if (value != (*this)[member].value()) {
      std::erase_if(data->others, [&](const auto& other) { return other->member_name == member; });
      if (value.is_null()) continue;
      data->others.push_back(std::make_shared<Member>(Member{member, std::move(value)}));
    }
  }
  Object next;
  next.data_ = data;
  data->node_name = next["spec"]["nodeName"].text();
  return next;
}

Object Object::at_version(std::uint64_t version) const {
  const auto data = fork();
  data->version = std::to_string(version);
  Object next;
  next.data_ = data;
  return next;
}

bool Object::has_same(std::string_view member, const Object& other) const {
  return &(*this)[member].value() == &other[member].value();
}

bool Object::is_unchanged_from(const Object& earlier) const {
  return data_->header == earlier.data_->header && data_->others == earlier.data_->others;
}

Members Object::members() const {
  Members all{"metadata"};
  for (const auto& other : data_->others) all.emplace_back(other->member_name);
  return all;
}

JsonView Object::operator[](std::string_view member) const {
  for (const auto& other : data_->others) {
    if (other->member_name == member) return other->value;
  }
  return member == "metadata" ? metadata() : JsonView();
}

JsonView Object::view() const {
  if (data_->whole.is_null()) {
    json::object whole = copy_of(members());
    if (!version().empty()) object_at(whole, {"metadata"})["resourceVersion"] = version();
    data_->whole = std::move(whole);
  }
  return data_->whole;
}

void Object::lend(const std::function<void(JsonView)>& look) const {
  json::value whole = json::object(data_->others.size() + 1);
  const auto swap_members = [&] {
    whole.get_object()["metadata"].swap(header().value);
    for (const auto& other : data_->others) whole.get_object()[other->member_name].swap(other->value);
  };
  header().value.get_object().emplace("resourceVersion", version());
  swap_members();
  look(whole);
  swap_members();
  header().value.get_object().erase("resourceVersion");
}

std::string Object::text() const { return text_within("", ""); }

std::string Object::brief_text() const {
  const JsonView finalizers = metadata()["finalizers"];
  return fmt::format(R"({{"metadata":{{"uid":{},"resourceVersion":"{}","finalizers":{},)"
                     R"("deletionGracePeriodSeconds":{}}}}})",
                     to_text(metadata()["uid"].value()), version(),
                     finalizers ? to_text(finalizers.value()) : "[]",
                     metadata()["deletionGracePeriodSeconds"].integer());
}

std::string Object::text_within(std::string_view before, std::string_view after) const {
  std::size_t size = before.size() + after.size();
  const auto serialise = [&](const Member& member) {
    if (member.text.empty())
      member.text = to_text(json::string_view(member.member_name)) + ':' + to_text(member.value);
    size += member.text.size() + 1;
  };
  serialise(header());
  for (const auto& other : data_->others) serialise(*other);

  constexpr std::string_view opening = R"({"metadata":{)";
  constexpr std::string_view version_opening = R"("resourceVersion":")";
  const std::string_view metadata = std::string_view(header().text).substr(opening.size() - 1);
  std::string text;
  text.reserve(size + version_opening.size() + version().size() + 3);
  text.append(before).append(opening);
  if (!version().empty())
    text.append(version_opening).append(version()).append(metadata == "}" ? "\"" : "\",");
  text.append(metadata);
  for (const auto& other : data_->others) text.append(",").append(other->text);
  text.append("}").append(after);
  return text;
}

const StringMap& Object::labels() const {
  if (!header().labels) header().labels = metadata()["labels"].string_map();
  return *header().labels;
}

JsonView Object::condition(std::string_view type) const {
  for (const JsonView condition : (*this)["status"]["conditions"].array()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

void set_condition(json::object& object, std::string_view type, std::string_view status, std::string_view now,
                   std::string_view reason) {
  json::array& conditions = array_at(object_at(object, {"status"}), "conditions");
  auto* found = std::ranges::find(conditions, type, [](JsonView each) { return each["type"].text(); });
  if (found == conditions.end()) found = &conditions.emplace_back(json::object{{"type", type}});

  if (JsonView(*found)["status"].text() != status) found->get_object()["lastTransitionTime"] = now;
  json::object& condition = found->get_object();
  condition["status"] = status;
  if (reason.empty()) {
    condition.erase("reason");
  } else {
    condition["reason"] = reason;
  }
}

}  // namespace refit::sim
