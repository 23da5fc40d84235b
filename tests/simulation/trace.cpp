#include "trace.hpp"

#include "base/text.hpp"
#include "record.hpp"

namespace refit::simulation {
namespace {

template <typename Facts>
void add_visit_facts(const Object& object, Facts& facts) {
  for (const auto& [key, value] : object.metadata()["annotations"].members()) {
    if (!key.starts_with("refit.dev/packages_")) continue;
    const json::value record = parse_json(value.text()).value_or(nullptr);
    const JsonView visit = JsonView(record)["visit"];
    std::string text = visit["spoilt"] ? "spoilt" : visit["closed"] ? "closed" : "open";
    for (const JsonView part : visit["open"].array())
      text += fmt::format(" {}{}", part["name"].text(), part["begun"] ? "" : "?");
    if (visit) facts["visit of " + std::string(key.substr(key.find('_') + 1))] = text;
  }
  if (!sim::is_visit(object)) return;
  for (const JsonView container : object["status"]["containerStatuses"].array()) {
    if (const JsonView exit = container["state"]["terminated"];
        exit && !container["name"].text().ends_with("-init"))
      facts[container["name"].string()] =
          fmt::format("{} {}", exit["exitCode"].integer(), exit["message"].text());
  }
}

using Facts = std::map<std::string, std::string>;

std::string without_quotes(std::string text) {
  std::erase(text, '"');
  return text;
}

void add_node_facts(const Object& node, Facts& facts) {
  facts["cordoned"] = node.cordoned() ? "yes" : "no";
  facts["Ready"] = node.condition("Ready")["status"].text();
  if (const auto ill = node.condition("Ill")) facts["Ill"] = ill["status"].text();
  for (const auto& [key, value] : node.labels()) {
    if (!key.contains("hostname")) facts[key.substr(key.find('/') + 1)] = value.empty() ? "yes" : value;
  }
  for (const auto& [key, value] : node.metadata()["annotations"].members()) {
    if (key.starts_with("request.") || key.contains("safe-load")) facts[std::string(key)] = value.text();
    if (key.starts_with("trigger.") || key.ends_with("/verdict") || key.ends_with("/release-commands"))
      facts[std::string(key)] = without_quotes(value.string());
    if (key.starts_with("rollout.")) facts["upgrade"] = without_quotes(value.string());
    if (key != hold_annotation && !key.contains("nodeState_")) continue;
    json::value document = parse_json(value.text()).value_or(json::object());
    if (key == hold_annotation) {
      for (const auto* noise : {"version", "undo", "bootId", "since", "containers"})
        document.as_object().erase(noise);
      for (auto& holder : array_at(document.as_object(), "holders")) {
        for (const auto* noise : {"kind", "uid", "since"}) holder.as_object().erase(noise);
      }
      facts["hold"] = without_quotes(to_text(document));
      continue;
    }
    for (const auto& [name, entry] : JsonView(document).members()) {
      facts[fmt::format("{}/{}", key.substr(key.find('_') + 1), name)] =
          fmt::format("{}/{}", entry["stage"].text(), entry["state"].text());
    }
  }
}

void add_custom_facts(const Object& object, Facts& facts) {
  facts["spec"] = without_quotes(to_text(object["spec"].value()));
  facts["status"] = object["status"]["status"].text();
  for (const auto* field :
       {"phase", "completedCommands", "attempt", "attemptStartTime", "errorMessage", "waitingFor"})
    facts[field] = object["status"][field].scalar();
  for (const auto& [key, value] : object.metadata()["annotations"].members())
    facts[std::string(key)] = value.text();
  for (const auto& member : object["status"]["nodePriority"].members())
    facts["batch"] += fmt::format("{} ", member.first);
  for (const JsonView condition : object["status"]["conditions"].array()) {
    const auto type = condition["type"].string();
    const bool telling = type == "Ready" ? !object["status"]["status"] : condition["status"].text() == "True";
    if (telling && !type.contains('/') && type != "ApplyPackage") facts[type] = condition["message"].text();
  }
}

Facts facts_of(const sim::Kind& kind, const Object& object) {
  Facts facts;
  if (!object) return facts;
  if (object.terminating()) facts["terminating"] = "yes";
  if (kind.is(kube::nodes)) add_node_facts(object, facts);
  if (kind.is(kube::pods)) facts["node"] = object.node_name();
  add_visit_facts(object, facts);
  if (kind.is(kube::pods) && object.ns() == "accel") facts["ready"] = object.ready() ? "yes" : "no";
  if (kind.is(kube::jobs)) {
    for (const auto* field : {"suspend", "ttlSecondsAfterFinished"})
      facts[field] = object["spec"][field].scalar();
    facts["status"] = without_quotes(to_text(object["status"].value()));
  }
  if (kind.is(kube::disruption_budgets)) facts["allows"] = object["status"]["disruptionsAllowed"].scalar();
  if (kind.is(kube::attachments) || kind.is(kube::claims)) {
    facts["status"] = without_quotes(to_text(object["status"].value()));
    facts["node"] = object["spec"]["nodeName"].text();
    facts["finalizers"] = join(object.metadata()["finalizers"].strings(), " ");
    for (const auto& [key, value] : object.metadata()["annotations"].members())
      facts[std::string(key)] = value.text();
  }
  if (kind.custom) add_custom_facts(object, facts);
  return facts;
}

}  // namespace

std::string describe(const sim::Change& change) {
  if (change.kind->is(kube::events) || change.kind->is(kube::config_maps)) return "";
  Facts before = facts_of(*change.kind, change.before);
  std::vector<std::string> news;
  if (!change.before) news.emplace_back("created");
  for (const auto& [name, value] : facts_of(*change.kind, change.after)) {
    if (std::exchange(before[name], {}) != value) news.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& [name, value] : before) {
    if (change.after && !value.empty()) news.push_back("no " + name);
  }
  if (!change.after) news.emplace_back("gone");
  if (news.empty()) return "";
  return fmt::format("{}: {} {}: {}", change.writer, change.kind->name, change.object().name(),
                     join(news, ", "));
}

}  // namespace refit::simulation
