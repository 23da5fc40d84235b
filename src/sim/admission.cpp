#include "sim/admission.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/memo.hpp"
#include "base/text.hpp"
#include "model/selector.hpp"
#include "sim/schema.hpp"
#include "sim/taints.hpp"

namespace refit::sim {
namespace {

constexpr std::size_t max_annotation_bytes = 256UZ * 1024;
constexpr std::size_t max_config_map_bytes = 1024UZ * 1024;

bool fits(std::string_view text, std::size_t max_bytes, const RE2& pattern) {
  return text.size() <= max_bytes && RE2::FullMatch({text.data(), text.size()}, pattern);
}

bool is_subdomain(std::string_view text) {
  static const RE2 pattern(R"([a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)");
  return fits(text, 253, pattern);
}

bool is_dns_label(std::string_view text) {
  return text.size() <= 63 && !text.contains('.') && is_subdomain(text);
}

bool is_file_name(std::string_view text) {
  static const RE2 pattern("[-._a-zA-Z0-9]+");
  return fits(text, 253, pattern) && text != "." && !text.starts_with("..");
}

// The same few keys come again and again.
bool is_key(std::string_view key) {
  static Memo known(model::is_label_key);
  return known(key);
}

class Validator {
 public:
  Validator(const Kind& kind, const Object& object, const Object& old)
      : kind_(kind), object_(object), old_(old), metadata_(object.metadata()) {}

  [[nodiscard]] Answer<> run() const {
    if (!old_) TRY(check_name());
    if (!object_.has_same("metadata", old_)) {
      TRY(check_labels());
      TRY(check_annotations());
    }
    if (kind_.is(kube::pods)) return check_pod();
    if (kind_.is(kube::nodes)) return check_taints();
    if (kind_.is(kube::config_maps)) return check_config_map();
    return {};
  }

 private:
  [[nodiscard]] Answer<> require(bool holds, std::string_view field, std::string_view value,
                                 std::string_view rule) const {
    if (holds) return {};
    return invalid_field(kind_, metadata_["name"].text(), field,
                         fmt::format(R"(Invalid value: "{}": {})", value, rule));
  }

  [[nodiscard]] Answer<> check_name() const {
    const auto name = metadata_["name"].text();
    const auto ns = metadata_["namespace"].text();
    const bool valid = kind_.is(kube::events) ? !name.empty() && !name.contains('/') : is_subdomain(name);
    TRY(require(valid, "metadata.name", name, "must be a lowercase RFC 1123 subdomain"));
    return require(!kind_.namespaced || is_dns_label(ns), "metadata.namespace", ns,
                   "must be a lowercase RFC 1123 label");
  }

  [[nodiscard]] Answer<> check_labels() const {
    for (const auto& [key, value] : changed_in("labels")) {
      TRY(require(is_key(key), "metadata.labels", key, "must be a qualified name of at most 63 bytes"));
      TRY(require(value.value().is_string() && model::is_label_value(value.text()), "metadata.labels",
                  value.scalar(), "must be a label value of at most 63 bytes"));
    }
    return {};
  }

  [[nodiscard]] Answer<> check_annotations() const {
    const JsonView before = old_.metadata()["annotations"];
    for (const auto& [key, value] : changed_in("annotations")) {
      TRY(require(before[key] || is_key(lower_case(key)), "metadata.annotations", key,
                  "must be a qualified name of at most 63 bytes"));
      TRY(require(value.value().is_string(), "metadata.annotations", key, "must have a string as its value"));
    }
    std::size_t bytes = 0;
    for (const auto& each : metadata_["annotations"].object())
      bytes += each.key().size() + JsonView(each.value()).text().size();
    return require(bytes <= max_annotation_bytes, "metadata.annotations", "",
                   "may not be more than 262144 bytes");
  }

  // Those that have moved count too, which spares a search for each.
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonView>> changed_in(std::string_view map) const {
    const json::object& before = old_.metadata()[map].object();
    std::vector<std::pair<std::string_view, JsonView>> changed;
    for (const auto* old = before.begin(); const auto& each : metadata_[map].object()) {
      if (old == before.end() || old->key() != each.key() || old->value() != each.value())
        changed.emplace_back(each.key(), each.value());
      if (old != before.end()) ++old;
    }
    return changed;
  }

  [[nodiscard]] Answer<> check_unique_names(std::initializer_list<std::string_view> lists,
                                            std::set<std::string_view>& seen) const {
    for (const auto list : lists) {
      for (const JsonView item : object_["spec"][list].array()) {
        const auto name = item["name"].text();
        TRY(require(is_dns_label(name) && seen.insert(name).second, "spec." + std::string(list), name,
                    "a name must be a unique lowercase RFC 1123 label"));
      }
    }
    return {};
  }

  [[nodiscard]] Answer<> check_pod() const {
    const JsonView spec = object_["spec"];
    if (old_) return require(object_.has_same("spec", old_), "spec", "", "pod updates may not change it");
    TRY(require(!spec["containers"].array().empty(), "spec.containers", "", "Required value"));
    std::set<std::string_view> containers;
    std::set<std::string_view> volumes;
    TRY(check_unique_names({"initContainers", "containers"}, containers));
    TRY(check_unique_names({"volumes"}, volumes));
    for (const char* list : {"initContainers", "containers"}) {
      for (const JsonView container : spec[list].array()) {
        TRY(require(!container["image"].text().empty(), "spec.containers.image", "", "Required value"));
        for (const JsonView mount : container["volumeMounts"].array()) {
          TRY(require(volumes.contains(mount["name"].text()), "spec.containers.volumeMounts.name",
                      mount["name"].text(), "Not found"));
        }
      }
    }
    return {};
  }

  [[nodiscard]] Answer<> check_taints() const {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const JsonView taint : object_["spec"]["taints"].array()) {
      const auto key = taint["key"].text();
      TRY(require(seen.emplace(key, taint["effect"].text()).second, "spec.taints", key,
                  "taints must be unique by key and effect pair"));
    }
    return {};
  }

  [[nodiscard]] Answer<> check_config_map() const {
    std::size_t bytes = 0;
    for (const auto& [key, value] : object_["data"].members()) {
      bytes += value.text().size();
      TRY(require(is_file_name(key), "data", key, "a key must consist of letters, digits, '-', '_' or '.'"));
    }
    return require(bytes <= max_config_map_bytes, "data", "", "may not be more than 1048576 bytes");
  }

  const Kind& kind_;
  const Object& object_;
  const Object& old_;
  JsonView metadata_;
};

void drop_empty(json::object& parent, std::initializer_list<std::string_view> members) {
  for (const auto member : members) {
    const json::value* value = parent.if_contains(member);
    if (value == nullptr) continue;
    const JsonView view(*value);
    if (view.object().empty() && view.array().empty() && !view.boolean()) parent.erase(member);
  }
}

}  // namespace

void admit_pod(json::object& pod) {
  json::object& spec = object_at(pod, {"spec"});
  spec.emplace("restartPolicy", "Always");
  spec.emplace("terminationGracePeriodSeconds", 30);
  json::array& tolerations = array_at(spec, "tolerations");
  for (const auto key : {not_ready_taint, unreachable_taint}) {
    const json::value taint = json::object{{"key", key}, {"effect", "NoExecute"}};
    if (std::ranges::none_of(tolerations, [&](JsonView each) { return tolerates(each, taint); })) {
      tolerations.push_back(json::object{
          {"key", key}, {"operator", "Exists"}, {"effect", "NoExecute"}, {"tolerationSeconds", 300}});
    }
  }
  object_at(pod, {"status"})["phase"] = "Pending";
}

Answer<> check_pod_security(const Object& pod, const Object& ns) {
  const std::string level = ns.label("pod-security.kubernetes.io/enforce");
  if (level.empty() || level == "privileged" || !pod["spec"]["hostPID"].boolean()) return {};
  return std::unexpected(Refusal{
      403, "Forbidden",
      fmt::format(
          R"(pods "{}" is forbidden: violates PodSecurity "{}:latest": host namespaces (hostPID=true))",
          pod.name(), level)});
}

void normalise(const Kind& kind, json::object& content) {
  drop_empty(object_at(content, {"metadata"}), {"labels", "annotations", "finalizers", "ownerReferences"});
  if (kind.is(kube::nodes)) drop_empty(object_at(content, {"spec"}), {"taints", "unschedulable"});
  if (kind.is(kube::config_maps)) drop_empty(content, {"data"});
  if (kind.schema.is_object()) conform_to_schema(content, kind.schema);
}

Answer<> validate(const Kind& kind, const Object& object, const Object& old) {
  return Validator(kind, object, old).run();
}

}  // namespace refit::sim
