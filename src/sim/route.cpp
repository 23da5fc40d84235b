#include "sim/route.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "base/text.hpp"

namespace refit::sim {
namespace {

std::string unescape(std::string_view text) {
  if (!text.contains('%')) return std::string(text);
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> bytes(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), &curl_free);
  return {bytes.get(), static_cast<std::size_t>(size)};
}

Answer<std::vector<Route::FieldTerm>> parse_fields(std::string_view text) {
  std::vector<Route::FieldTerm> terms;
  if (text.empty()) return terms;
  for (const auto term : split(text, ',')) {
    const auto sign = term.find_first_of("!=");
    const auto value = term.rfind('=');
    if (value == term.npos || sign == 0) return bad_request(fmt::format("invalid selector: '{}'", text));
    const auto path = split(term.substr(0, sign), '.');
    terms.push_back({{path.begin(), path.end()}, std::string(term.substr(value + 1)), term[sign] == '='});
  }
  return terms;
}

StringMap parse_query(std::string_view text) {
  StringMap query;
  for (const auto pair : split(text, '&')) {
    const auto sign = pair.find('=');
    if (sign != pair.npos) query.emplace(pair.substr(0, sign), unescape(pair.substr(sign + 1)));
  }
  return query;
}

}  // namespace

std::unexpected<Refusal> no_such_route() {
  return std::unexpected(Refusal{404, "NotFound", "the server could not find the requested resource"});
}

std::uint64_t to_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string_view Route::parameter(std::string_view key) const {
  const auto found = query.find(key);
  return found != query.end() ? std::string_view(found->second) : std::string_view();
}

std::uint64_t Route::number(std::string_view key) const { return to_number(parameter(key)); }

bool Route::selects(const Object& object) const {
  if (!object || (!ns.empty() && object.ns() != ns)) return false;
  const auto holds = [&](const FieldTerm& term) {
    JsonView field = object[term.path.front()];
    for (const auto& member : std::span(term.path).subspan(1)) field = field[member];
    return (field.text() == term.value) == term.equal;
  };
  return std::ranges::all_of(fields, holds) && (labels.empty() || labels.matches(object.labels()));
}

std::vector<Object> Route::select(const Store& store) const {
  const auto by_node = std::ranges::find_if(fields, [](const FieldTerm& term) {
    return term.equal && !term.value.empty() && term.path.back() == "nodeName";
  });
  std::vector<Object> selected;
  if (kind->is(kube::pods) && by_node != fields.end()) {
    for (const auto& [stored_key, pod] : store.pods_on(by_node->value)) selected.push_back(pod);
  } else {
    selected = store.list(kind->resource(), ns);
  }
  std::erase_if(selected, [this](const Object& object) { return !selects(object); });
  return selected;
}

Answer<Route> parse_route(const Store& store, std::string_view path) {
  Route route;
  const auto mark = path.find('?');
  if (mark != path.npos) route.query = parse_query(path.substr(mark + 1));

  // "/api/VERSION/..." or "/apis/GROUP/VERSION/..."
  const auto segments = split(path.substr(0, mark), '/');
  const bool core = path.starts_with("/api/");
  const std::size_t prefix = core ? 3 : 4;
  if ((!core && !path.starts_with("/apis/")) || segments.size() <= prefix) return no_such_route();
  auto rest = std::span(segments).subspan(prefix);
  if (rest.size() > 2 && rest[0] == "namespaces") {
    route.ns = unescape(rest[1]);
    rest = rest.subspan(2);
  }
  route.kind = store.find_kind({core ? "" : segments[2], segments[prefix - 1], rest[0]});
  if (route.kind == nullptr || rest.size() > 3) return no_such_route();
  if (rest.size() > 1) route.name = unescape(rest[1]);
  if (rest.size() > 2) route.subresource = rest[2];
  if (route.kind->namespaced ? route.ns.empty() && !route.name.empty() : !route.ns.empty()) {
    return no_such_route();
  }

  auto labels = model::Selector::parse(route.parameter("labelSelector"));
  if (!labels) return bad_request(labels.error().message);
  route.labels = std::move(*labels);
  route.fields = TRY(parse_fields(route.parameter("fieldSelector")));
  return route;
}

}  // namespace refit::sim
