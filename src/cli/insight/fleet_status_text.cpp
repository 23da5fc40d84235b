#include "base/text.hpp"
#include "cli/insight/fleet_status.hpp"
#include "cli/output.hpp"

namespace refit::cli {
namespace {

std::string work_name(JsonView work) {
  return fmt::format("{}/{}", work["kind"].text(), work["name"].text());
}

std::string service_line(JsonView status) {
  std::vector<std::string> parts;
  for (const auto& [key, words] : {std::pair("inService", "in service"),
                                   {"held", "held"},
                                   {"reserved", "reserved"},
                                   {"cordoned", "cordoned by others"},
                                   {"notReady", "not Ready"}}) {
    if (const auto count = status["service"][key].integer())
      parts.push_back(fmt::format("{} {}", count, words));
  }
  return fmt::format("{}{}{}\n", counted(status["nodes"].array().size(), "node"), parts.empty() ? "" : ": ",
                     join(parts, ", "));
}

std::string and_more(std::size_t all, std::size_t shown) {
  return all > shown ? fmt::format("  and {} more; -o wide shows all\n", all - shown) : "";
}

std::string attention_section(const json::array& groups, std::size_t most) {
  std::string text = groups.empty() ? "Nothing needs a person.\n" : "\nNeeds a person:\n";
  for (const JsonView group : std::span(groups).first(std::min(most, groups.size()))) {
    const auto nodes = group["nodes"].strings();
    text += render_paragraph("  ", fmt::format("{}: {}{}{}", work_name(group), group["reason"].text(),
                                               nodes.empty() ? "" : " on ", some_of(nodes, 3)));
    for (const auto& cause : group["causes"].strings())
      text += render_paragraph("    Cause:  ", shorten(cause, 400));
    // On one line, as it may hold a command to copy.
    if (group["remedy"]) text += render_paragraph("    Remedy: ", group["remedy"].text(), SIZE_MAX);
  }
  return text + and_more(groups.size(), most);
}

std::string table_section(std::string_view heading, const Row& header, std::vector<Row> rows,
                          std::size_t most) {
  if (rows.empty()) return "";
  const auto all = rows.size();
  rows.resize(std::min(all, most));
  return fmt::format("\n{}:\n{}{}", heading, render_table(header, rows), and_more(all, most));
}

std::vector<Row> work_rows(JsonView status) {
  std::vector<Row> rows;
  for (const JsonView work : status["work"].array()) {
    if (work["over"].boolean()) continue;
    const auto count = [&](const char* state) { return work["counts"][state].integer(); };
    std::vector<std::string> open;
    std::size_t others = 0;
    for (const JsonView group : work["open"].array()) {
      if (open.size() < 3) {
        open.push_back(fmt::format("{} {}", group["nodes"].array().size(), group["reason"].text()));
      } else {
        others += group["nodes"].array().size();
      }
    }
    if (others > 0) open.push_back(fmt::format("{} more", others));
    rows.push_back({work_name(work),
                    fmt::format("{}/{}", count("done"), work["nodes"].integer() - count("skipped")),
                    join(open, ", ")});
  }
  return rows;
}

std::string window_of(JsonView policy) {
  if (policy["paused"].boolean()) return "paused";
  const auto next = parse_time(policy["nextChange"].text());
  const std::string state = policy["windowOpen"].boolean() ? "open" : "closed";
  return next ? fmt::format("{} until {}", state, render_minute(*next)) : state;
}

std::vector<Row> policy_rows(JsonView status) {
  std::vector<Row> rows;
  for (const JsonView policy : status["policies"].array()) {
    rows.push_back({policy["name"].string(), policy["nodes"].scalar(), policy["unavailable"].scalar(),
                    policy["budget"].scalar(), window_of(policy)});
  }
  return rows;
}

std::vector<Row> held_rows(JsonView status) {
  auto held = status["nodes"].items();
  std::erase_if(held, [](JsonView node) { return !node["heldSince"]; });
  std::ranges::stable_sort(held, {}, [](JsonView node) { return node["heldSince"].text(); });
  std::vector<Row> rows;
  rows.reserve(held.size());
  for (const JsonView node : held) {
    rows.push_back({node["name"].string(), some_of(node["holders"].strings(), 2),
                    render_minute(model::time_of(node["heldSince"])), node["reason"].string()});
  }
  return rows;
}

}  // namespace

std::string render_fleet_status(JsonView status, bool wide) {
  const std::size_t most = wide ? SIZE_MAX : 8;
  const auto work =
      table_section("Work in progress", {"WORK", "DONE", "OTHER NODES"}, work_rows(status), most);
  return service_line(status) + attention_section(status["attention"].array(), wide ? SIZE_MAX : 4) +
         (work.empty() ? "No work is in progress.\n" : work) +
         table_section("Policies", {"POLICY", "NODES", "UNAVAILABLE", "BUDGET", "WINDOW"},
                       policy_rows(status), most) +
         table_section("Held nodes", {"NODE", "FOR", "SINCE", "STATE"}, held_rows(status), most);
}

}  // namespace refit::cli
