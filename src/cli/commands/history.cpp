#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/insight/visits.hpp"
#include "cli/installation.hpp"
#include "kinds/history/api/page.hpp"

namespace refit::cli {
namespace {

struct VisitWords {
  explicit VisitWords(JsonView visit) {
    for (const JsonView each : visit["work"].array()) {
      work.push_back(fmt::format("{}/{}", each["kind"].text(), each["name"].text()));
      told.push_back(work.back() + (each["reason"] ? fmt::format(" ({})", each["reason"].text()) : "") +
                     (each["by"] ? ", by " + each["by"].string() : ""));
      if (each["by"] && std::ranges::count(authors, each["by"].text()) == 0)
        authors.push_back(each["by"].string());
    }
    for (const auto& [name, change] : visit["versions"].members())
      changes.push_back(fmt::format("{} {} -> {}", name, change["before"].text(), change["after"].text()));
    if (visit["secondsOutOfService"]) out = format_duration(visit["secondsOutOfService"].integer() * 1s);
  }

  std::vector<std::string> work;
  std::vector<std::string> told;
  std::vector<std::string> authors;
  std::vector<std::string> changes;
  std::string out;
};

std::string visit_table(const json::array& visits) {
  std::vector<Row> rows;
  for (const JsonView visit : visits) {
    const VisitWords words(visit);
    rows.push_back({visit["start"].string(), visit["node"].string(), some_of(words.work, 2),
                    some_of(words.authors, 1), words.out, visit["reboots"].scalar(),
                    std::to_string(visit["evicted"].array().size()), visit["outcome"].string()});
  }
  return render_table({"START", "NODE", "WORK", "BY", "OUT", "REBOOTS", "EVICTED", "OUTCOME"}, rows);
}

std::string visit_paragraph(JsonView visit) {
  const VisitWords words(visit);
  std::string text =
      render_paragraph("", fmt::format("{}  {}: {}", render_minute(model::time_of(visit["start"])),
                                       visit["node"].text(), visit["outcome"].text()));
  for (const auto& line : words.told) text += render_paragraph("  Work:     ", line);
  for (const auto& line : words.changes) text += render_paragraph("  Changed:  ", line);
  if (!words.out.empty())
    text += fmt::format("  Cordoned: {}, with {}\n", words.out,
                        counted(static_cast<std::size_t>(visit["reboots"].integer()), "reboot"));
  if (visit["evicted"]) text += render_paragraph("  Evicted:  ", join(visit["evicted"].strings(), ", "));
  return text;
}

}  // namespace

Result<> run_history(Context& context) {
  const auto& given = context.given();
  VisitFilter filter{given.arguments.empty() ? "" : given.arguments.front()};
  if (given.has("since"))
    filter.since = TRY(about("--since", parse_since(given.value("since"), context.backend().clock().now())));
  const auto ns = TRY(live_operator_settings(context)).ns;
  Cluster* cluster = TRY(context.cluster());
  planner::ByName<json::value> pages;
  for (auto& page : TRY(about("reading the history", cluster->list(history::Page::query(ns)))))
    pages[model::Identity::from_json(page).name] = page;
  // A node that is gone has a history too.
  planner::Store<model::Node> nodes;
  const kube::Query query{.resource = kube::nodes,
                          .field_selector = filter.node.empty() ? "" : "metadata.name=" + filter.node};
  for (const JsonView node : TRY(about("listing nodes", cluster->list(query))))
    nodes.replace(node["metadata"]["name"].string(),
                  std::make_shared<const model::Node>(model::Node::from_json(node)));

  const json::value result = visit_history(pages, nodes, filter);
  const auto& visits = JsonView(result)["visits"].array();
  for (const auto& warning : JsonView(result)["warnings"].strings()) context.warn(warning);
  const auto none = fmt::format("No visit is on record{}{}", given.has("since") ? " in that time" : "",
                                nodes.empty() && !filter.node.empty()
                                    ? fmt::format(R"(, and there is no node "{}")", filter.node)
                                    : "");
  if (!context.present(result, visits.empty(), none)) return {};
  if (filter.node.empty() && context.format() != Format::Wide) {
    context.write(visit_table(visits));
    return {};
  }
  std::vector<std::string> paragraphs;
  std::ranges::transform(visits, std::back_inserter(paragraphs), visit_paragraph);
  context.write(join(paragraphs, "\n"));
  return {};
}

}  // namespace refit::cli
