#include "model/config_map.hpp"

#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "model/intern.hpp"
#include "model/names.hpp"

namespace refit::model {
namespace {

StringMap string_map_in(JsonView text) {
  const auto document = parse_json(text.text()).value_or(nullptr);
  return JsonView(document).string_map();
}

}  // namespace

ConfigMap ConfigMap::from_json(JsonView object) {
  const auto labels = object["metadata"]["labels"];
  const auto data = object["data"];
  ConfigMap map{Identity::from_json(object)};
  map.owner = intern_decoded({object["metadata"]["ownerReferences"]},
                             [&] { return OwnerReference::from_json(object); });
  const bool is_newer = labels[nodewright_api.node_metadata()] || labels[nodewright_api.owner_name()];
  const auto& api = is_newer ? nodewright_api : skyhook_api;
  if (const auto described = labels[api.node_metadata()]) {
    map.skyhook = described.string();
    map.node = object["metadata"]["annotations"][api.node_name()].string();
    map.metadata_digest =
        node_metadata_digest(string_map_in(data["labels.json"]), string_map_in(data["annotations.json"]),
                             data["packages.json"].text(), api.node_state(map.skyhook));
  } else if (const auto owner = labels[api.owner_name()]) {
    map.skyhook = owner.string();
    map.digests = digests_of(data.string_map());
  }
  return map;
}

KubeadmConfig KubeadmConfig::from_json(JsonView object) {
  const auto documents = parse_yaml(object["data"]["ClusterConfiguration"].text());
  const bool readable = documents && !documents->empty();
  return {Identity::from_json(object),
          readable ? JsonView(documents->front())["kubernetesVersion"].string() : ""};
}

std::string short_digest(std::string_view text) { return sha256_hex(text).substr(0, 12); }

StringMap digests_of(const StringMap& files) {
  StringMap digests;
  for (const auto& [key, text] : files) digests.emplace(key, short_digest(text));
  return digests;
}

std::string node_metadata_digest(const StringMap& labels, const StringMap& annotations,
                                 std::string_view packages_json, std::string_view state_key) {
  const auto without_own_keys = [](const StringMap& map) {
    json::object kept;
    for (const auto& [key, value] : map) {
      if (!is_operator_key(key)) kept[key] = value;
    }
    return to_text(kept);
  };
  return short_digest(without_own_keys(labels) + without_own_keys(annotations) + std::string(packages_json) +
                      (annotations.contains(state_key) ? "+" : ""));
}

}  // namespace refit::model
