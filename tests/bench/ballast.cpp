#include "ballast.hpp"

#include <fmt/format.h>

#include <vector>

namespace refit::bench {
namespace {

// `pattern`, with each number below `count`, separated by commas.
std::string repeated(int count, std::string_view pattern) {
  std::string text;
  for (int i = 0; i < count; ++i) text += (i == 0 ? "" : ",") + fmt::format(fmt::runtime(pattern), i);
  return text;
}

std::string managed_fields(int groups) {
  const auto group =
      R"("k:{{\"name\":\"ITEM_{}\"}}":{{".":{{}},"f:name":{{}},"f:value":{{}},"f:type":{{}}}})";
  const auto manager =
      fmt::format(R"({{"manager":"kube-controller-manager","operation":"Update","apiVersion":"v1",)"
                  R"("time":"2025-12-01T00:00:00Z","fieldsType":"FieldsV1","fieldsV1":{{"f:spec":{{{}}}}}}})",
                  repeated(groups / 2, group));
  return fmt::format(R"("selfLink":"","managedFields":[{0},{0}],)", manager);
}

struct Insertion {
  std::string_view resource;  // Part of the path.
  std::string_view after;
  std::string text;
};

std::vector<Insertion> insertions() {
  const auto variables =
      repeated(12, R"({{"name":"SETTING_{0}","value":"https://service-{0}.example.test"}})");
  const auto mounts =
      repeated(3, R"({{"name":"volume-{0}","readOnly":true,"mountPath":"/var/run/mount-{0}"}})");
  const auto probe = R"({"httpGet":{"path":"/healthz","port":8080,"scheme":"HTTP"},"timeoutSeconds":1,)"
                     R"("periodSeconds":10,"successThreshold":1,"failureThreshold":3})";
  const auto container =
      fmt::format(R"("env":[{0}],"volumeMounts":[{1}],"livenessProbe":{2},"readinessProbe":{2},)", variables,
                  mounts, probe);
  const auto conditions = repeated(
      4,
      R"({{"type":"Condition{}","status":"True","lastProbeTime":null,"lastTransitionTime":"2025-12-01T00:00:00Z"}})");
  const auto images = repeated(
      30,
      R"({{"names":["example.test/team/image-{0}@sha256:{0:064}","example.test/team/image-{0}:1.{0}"],"sizeBytes":5000000{0}}})");
  return {{"/pods", R"("metadata":{)", managed_fields(40)},
          {"/pods", R"("containers":[{)", container},
          {"/pods", R"("conditions":[)", conditions + ","},
          {"/nodes", R"("metadata":{)", managed_fields(50)},
          {"/nodes", R"("status":{)", fmt::format(R"("daemonEndpoints":{{}},"images":[{}],)", images)},
          {"/nodes", R"("conditions":[)", conditions + ","},
          {"/apps/", R"("metadata":{)", managed_fields(60)},
          {"/persistentvolume", R"("metadata":{)", managed_fields(12)}};
}

}  // namespace

std::string with_ballast(std::string_view path, std::string text) {
  static const auto all = insertions();
  for (const auto& [resource, after, inserted] : all) {
    if (!path.contains(resource)) continue;
    std::vector<std::size_t> places;
    for (auto at = text.find(after); at != std::string::npos; at = text.find(after, at + 1)) {
      const char next = text[at + after.size()];
      if (next != '}' && next != ']') places.push_back(at + after.size());
    }
    std::string longer;
    longer.reserve(text.size() + places.size() * inserted.size());
    std::size_t done = 0;
    for (const auto place : places) {
      longer.append(text, done, place - done).append(inserted);
      done = place;
    }
    text = std::move(longer.append(text, done));
  }
  return text;
}

}  // namespace refit::bench
