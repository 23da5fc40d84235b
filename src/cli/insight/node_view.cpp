#include "cli/insight/node_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace refit::cli {
namespace {

// A holder that is gone, or no longer selects the node, is known only from the record.
void add_departed_holders(NodeView& view) {
  if (!view.held()) return;
  const auto wait = engine::recorded_wait(*view.hold);
  for (const model::Holder& holder : view.hold->holders) {
    if (std::ranges::count(view.findings, holder.id, &Finding::work) > 0) continue;
    Finding finding = wait ? engine::finding_at_gate(*wait, view.node)
                           : Finding{Outlook::Working, "Leaving",
                                     "it has left the node, and lets go once no step of its runs"};
    finding.work = holder.id;
    view.findings.push_back(std::move(finding));
  }
}

void add_place_in_line(const gate::Line& line, NodeView& view) {
  const auto* place = line.find(view.node.name);
  if (place == nullptr || view.held()) return;
  const auto easier = std::ranges::count_if(line.places(), [&](const auto& other) {
    return other.second.burden < place->burden &&
           other.second.claim_of(place->claims.front().work) != nullptr;
  });
  const auto reason = line.describe(view.node.name);
  view.details.members["line"] = {{"reason", reason}, {"easierNodes", easier}};
  view.details.sections.push_back({"Its place in line",
                                   {fmt::format("After {} that can be cleared more easily: {}",
                                                counted(static_cast<std::size_t>(easier), "node"), reason)}});
}

std::string moment(Instant time, Instant now) {
  return time <= now ? fmt::format("{} ({} ago)", render_minute(time), format_duration(now - time))
                     : fmt::format("{} (in {})", render_minute(time), format_duration(time - now));
}

std::string node_headline(const NodeView& view) {
  static constexpr auto readiness = model::spelled("Ready", "not Ready", "silent");
  const model::Node& node = view.node;
  const auto text = fmt::format("Node {} is {}", node.name, readiness.at(std::to_underlying(node.readiness)));
  if (!view.held()) {
    if (!node.unschedulable) return text + ", and nothing holds it.";
    if (view.hold && view.hold->reserves())
      return fmt::format("{}, and has been cordoned ahead of its turn since {}.", text,
                         moment(view.hold->since, view.now));
    const bool recorded = !view.hold && node.annotations.contains(model::own::hold);
    return text +
           (recorded ? " and cordoned." : ", and cordoned by someone else. Refit does not lift that cordon.");
  }
  std::vector<std::string> holders;
  holders.reserve(view.hold->holders.size());
  for (const model::Holder& holder : view.hold->holders) holders.push_back(holder.id.text());
  return fmt::format("{}, {}, and held by {} since {}.{}", text,
                     node.unschedulable ? "cordoned" : "schedulable", join(holders, ", then "),
                     moment(view.hold->since, view.now),
                     view.hold->foreign_cordon ? " The cordon is someone else's, and stays afterwards." : "");
}

std::string finding_paragraph(const Finding& finding, Instant now) {
  std::string text = fmt::format("\n{}: {}{}\n", finding.work.text(), model::name_of(finding.outlook),
                                 finding.reason.empty() ? "" : " (" + finding.reason + ")");
  if (!finding.cause.empty()) text += render_paragraph("  Cause:  ", finding.cause);
  if (finding.since) text += render_paragraph("  Since:  ", moment(std::min(*finding.since, now), now));
  if (finding.until) text += render_paragraph("  Until:  ", moment(*finding.until, now));
  // On one line, as it may hold a command to copy.
  if (!finding.remedy.empty()) text += render_paragraph("  Remedy: ", finding.remedy, SIZE_MAX);
  return text;
}

}  // namespace

Result<NodeView> view_node(const engine::Manager& manager, const std::string& name) {
  const model::Node* node = manager.cluster.nodes.get(name);
  if (node == nullptr)
    return fail(ErrorKind::NotFound, R"(node "{}" not found; kubectl get nodes lists them)", name);
  const Instant now = manager.clock.now();
  Overview overview = overview_of(manager.explain({.node = name}));
  NodeView view{*node,
                gate::hold_on(manager.cluster, *node, now).value_or(std::nullopt),
                std::move(overview.findings),
                now,
                manager.describe(*node),
                std::move(overview.unmatched)};
  add_departed_holders(view);
  add_place_in_line(manager.gate.ledger.line, view);
  return view;
}

json::object node_json(const NodeView& view) {
  json::object result{
      {"node", view.node.name}, {"ready", view.node.ready()}, {"cordoned", view.node.unschedulable}};
  if (view.held()) {
    json::array holders;
    for (const model::Holder& holder : view.hold->holders) {
      holders.push_back(json::object{{"kind", holder.id.kind},
                                     {"name", holder.id.name},
                                     {"mode", model::name_of(holder.mode)},
                                     {"since", format_time(holder.since)},
                                     {"done", holder.done}});
    }
    result["hold"] = json::object{{"since", format_time(view.hold->since)},
                                  {"cordonStays", view.hold->foreign_cordon},
                                  {"holders", std::move(holders)}};
  }
  json::array& work = result["work"].emplace_array();
  for (const Finding& finding : view.findings) work.push_back(finding.to_json());
  result["summary"] = node_headline(view);
  for (const auto& [heading, lines] : view.details.sections)
    array_at(result, "notes").push_back(json::object{{"heading", heading}, {"lines", refit::to_json(lines)}});
  result.insert(view.details.members.begin(), view.details.members.end());
  return result;
}

std::string render_node(const NodeView& view) {
  std::string text = render_paragraph("", node_headline(view));
  for (const Finding& finding : view.findings) text += finding_paragraph(finding, view.now);
  if (view.findings.empty()) text += "No work selects it.\n";
  for (const auto& [heading, lines] : view.details.sections) {
    text += fmt::format("\n{}:\n", heading);
    for (const std::string& line : lines) text += render_paragraph("  ", line);
  }
  return text;
}

}  // namespace refit::cli
