#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/insight/affair.hpp"
#include "cli/insight/live_view.hpp"
#include "cli/unmatched.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

struct NodeAccount {
  const model::Node& node;
  std::optional<model::Hold> hold;
  std::vector<Affair> affairs;
  Instant now;
  std::vector<std::pair<std::string, standbys::Report::Entry>> standbys;  // Each with its claim.

  // The record of a drain that was given up only delays the next try.
  [[nodiscard]] bool held() const { return hold && hold->takes_share(); }
};

// A holder that is gone, or no longer selects the node, is known only from the record.
void add_departed_holders(NodeAccount& account) {
  if (!account.held()) return;
  const auto wait = recorded_wait(*account.hold);
  for (const model::Holder& holder : account.hold->holders) {
    if (std::ranges::count(account.affairs, holder.id, &Affair::work) > 0) continue;
    Affair affair = wait ? affair_at_gate(*wait, account.node)
                         : Affair{Outlook::Working, "Leaving",
                                  "it has left the node, and lets go once no step of its runs"};
    affair.work = holder.id;
    account.affairs.push_back(std::move(affair));
  }
}

// Those that are on the node, and those of its pods.
void add_standbys(const planner::Cluster& cluster, NodeAccount& account) {
  for (const auto& claim : standbys::claims_on(cluster, account.node.name)) {
    const auto report = standbys::Report::of({cluster, claim});
    for (const auto& each : report.standbys) {
      if (each.node == account.node.name || report.primaries.contains(account.node.name))
        account.standbys.emplace_back(claim, each);
    }
  }
}

std::string standby_lines(const NodeAccount& account) {
  std::string text = "\nStandby volumes:\n";
  for (const auto& [claim, each] : account.standbys) {
    text +=
        render_paragraph("  ", fmt::format("{}: {} {}{}{}", claim, model::name_of(each.state),
                                           each.node == account.node.name ? "here" : "on node " + each.node,
                                           each.error.empty() ? "" : ": ", each.error));
  }
  return text;
}

json::object account_json(const NodeAccount& account) {
  json::object result{
      {"node", account.node.name}, {"ready", account.node.ready()}, {"cordoned", account.node.unschedulable}};
  if (account.held()) {
    json::array holders;
    for (const model::Holder& holder : account.hold->holders) {
      holders.push_back(json::object{{"kind", holder.id.kind},
                                     {"name", holder.id.name},
                                     {"mode", model::name_of(holder.mode)},
                                     {"since", format_time(holder.since)},
                                     {"done", holder.done}});
    }
    result["hold"] = json::object{{"since", format_time(account.hold->since)},
                                  {"cordonStays", account.hold->foreign_cordon},
                                  {"holders", std::move(holders)}};
  }
  json::array& work = result["work"].emplace_array();
  for (const Affair& affair : account.affairs) work.push_back(affair.to_json());
  json::array standbys;
  for (const auto& [claim, each] : account.standbys)
    standbys.emplace_back(each.to_json()).get_object()["claim"] = claim;
  model::put(result, "standbys", std::move(standbys));
  return result;
}

std::string moment(Instant time, Instant now) {
  return time <= now ? fmt::format("{} ({} ago)", render_minute(time), format_duration(now - time))
                     : fmt::format("{} (in {})", render_minute(time), format_duration(time - now));
}

std::string node_headline(const NodeAccount& account) {
  static constexpr auto readiness = model::spelled("Ready", "not Ready", "silent");
  const model::Node& node = account.node;
  const auto text = fmt::format("Node {} is {}", node.name, readiness.at(std::to_underlying(node.readiness)));
  if (!account.held()) {
    if (!node.unschedulable) return text + ", and nothing holds it.";
    const bool recorded = !account.hold && node.annotations.contains(model::own::hold);
    return text +
           (recorded ? " and cordoned." : ", and cordoned by someone else. Refit does not lift that cordon.");
  }
  std::vector<std::string> holders;
  holders.reserve(account.hold->holders.size());
  for (const model::Holder& holder : account.hold->holders) holders.push_back(holder.id.text());
  return fmt::format(
      "{}, {}, and held by {} since {}.{}", text, node.unschedulable ? "cordoned" : "schedulable",
      join(holders, ", then "), moment(account.hold->since, account.now),
      account.hold->foreign_cordon ? " The cordon is someone else's, and stays afterwards." : "");
}

std::string affair_paragraph(const Affair& affair, Instant now) {
  std::string text = fmt::format("\n{}: {}{}\n", affair.work.text(), model::name_of(affair.outlook),
                                 affair.reason.empty() ? "" : " (" + affair.reason + ")");
  if (!affair.cause.empty()) text += render_paragraph("  Cause:  ", affair.cause);
  if (affair.since) text += render_paragraph("  Since:  ", moment(std::min(*affair.since, now), now));
  if (affair.until) text += render_paragraph("  Until:  ", moment(*affair.until, now));
  // On one line, as it may hold a command to copy.
  if (!affair.remedy.empty()) text += render_paragraph("  Remedy: ", affair.remedy, SIZE_MAX);
  return text;
}

}  // namespace

Result<> run_why(Context& context) {
  const std::string& name = context.argument(0);
  const auto view = TRY(LiveView::open(context));
  warn_of_idle_stops(context);
  const engine::Fleet& fleet = view->look();
  const model::Node* node = fleet.cluster.nodes.get(name);
  if (node == nullptr)
    return fail(ErrorKind::NotFound, R"(node "{}" not found; kubectl get nodes lists them)", name);

  const Instant now = context.backend().clock().now();
  Survey survey = survey_all(fleet, now, {.node = name});
  for (const std::string& line : survey.unmatched) context.warn(line);
  NodeAccount account{*node, gate::hold_on(fleet.cluster, *node, now).value_or(std::nullopt),
                      std::move(survey.affairs), now};
  add_departed_holders(account);
  add_standbys(fleet.cluster, account);
  if (!context.present(account_json(account), false, "")) return {};

  context.write(render_paragraph("", node_headline(account)));
  for (const Affair& affair : account.affairs) context.write(affair_paragraph(affair, now));
  if (account.affairs.empty()) context.say("No work selects it.");
  if (!account.standbys.empty()) context.write(standby_lines(account));
  return {};
}

}  // namespace refit::cli
