#include "kinds/history/api/page.hpp"

#include <absl/strings/numbers.h>

#include "model/names.hpp"

namespace refit::history {
namespace {

constexpr std::string_view page_version = "1";

}  // namespace

kube::Query Page::query(const std::string& ns) {
  return {kube::config_maps, ns, std::string(model::own::history)};
}

std::optional<Page> Page::from_json(JsonView config_map) {
  Page page{.visits = config_map["data"]["visits"].string()};
  if (config_map["metadata"]["labels"][model::own::history].text() != page_version ||
      !absl::SimpleAtoi(config_map["data"]["page"].string(), &page.number) || page.number < 0 ||
      page.number > INT32_MAX)
    return std::nullopt;
  return page;
}

std::string Page::name() const { return fmt::format("refit-history-{:03}", number % ring_size); }

json::object Page::manifest(const std::string& ns) const {
  json::object object{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
  object["metadata"] = {{"name", name()}, {"namespace", ns}};
  object_at(object, {"metadata", "labels"})[model::own::history] = page_version;
  object["data"] = {{"page", std::to_string(number)}, {"visits", visits}};
  return object;
}

}  // namespace refit::history
