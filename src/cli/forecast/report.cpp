#include "cli/forecast/report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

// What the short form shows.
constexpr std::size_t first_waves = 10;
constexpr std::size_t last_waves = 2;
constexpr std::size_t most_sections = 8;
constexpr std::size_t most_names_shown = 3;

// The sums over some visits.
struct Totals {
  planner::Names nodes;
  planner::Names held;
  planner::Names zones;
  std::size_t steps = 0;
  std::size_t reboots = 0;
  std::size_t evictions = 0;
  std::size_t with_standby = 0;  // Of the evictions.
  std::size_t to_standby = 0;
  planner::Names pods;
  std::optional<Instant> start;
  std::optional<Instant> end;

  void add(const NodeVisit& visit) {
    nodes.insert(visit.node);
    if (visit.held) held.insert(visit.node);
    if (!visit.zone.empty()) zones.insert(visit.zone);
    steps += visit.steps.size() + visit.commands.size() + visit.restarts.size();
    reboots += static_cast<std::size_t>(visit.reboots);
    evictions += visit.moves.size();
    for (const PodMove& move : visit.moves) {
      pods.insert(move.pod);
      with_standby += move.standbys.empty() ? 0 : 1;
      to_standby += move.lands_on_standby() ? 1 : 0;
    }
    keep_earliest(start, visit.start);
    end = std::max(end, visit.end);
  }
};

struct Digest {
  explicit Digest(const Forecast& forecast) {
    for (const NodeVisit& visit : forecast.visits) {
      waves.resize(std::max(waves.size(), visit.wave));
      waves[visit.wave - 1].add(visit);
      all.add(visit);
      by_node[visit.node].push_back(&visit);
    }
    for (const Finding& finding : forecast.unfinished) blocked.insert(finding.node);
  }

  Totals all;
  std::vector<Totals> waves;
  planner::ByName<std::vector<const NodeVisit*>> by_node;
  planner::Names blocked;
};

std::vector<std::string> listed(const planner::Names& names) { return {names.begin(), names.end()}; }

// "kernel/driver:2.0 apply, config, interrupt", for each package in the order of their first steps.
std::vector<std::string> steps_by_package(const std::vector<const NodeVisit*>& visits) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& lead, std::string_view step) {
    const auto line =
        std::ranges::find_if(lines, [&](const std::string& each) { return each.starts_with(lead); });
    (line != lines.end() ? line->append(", ") : lines.emplace_back(lead)).append(step);
  };
  for (const NodeVisit* visit : visits) {
    for (const model::StageLabel& step : visit->steps)
      add(fmt::format("{}/{}:{} ", step.skyhook, step.package, step.version), model::name_of(step.stage));
    for (const CommandRun& run : visit->commands)
      add(fmt::format("{}/{} ", run.operation, run.group), run.command);
    for (const std::string& set : visit->restarts) add("restart ", set);
  }
  return lines;
}

// Pods that an admin should hear of, by what becomes of them.
std::vector<std::string> pod_warnings(const Forecast& forecast) {
  planner::Names lost;
  planner::ByName<std::string> homeless;
  for (const NodeVisit& visit : forecast.visits) {
    for (const PodMove& move : visit.moves) {
      if (!move.replaced) lost.insert(move.pod);
      if (!move.no_room.empty()) homeless.emplace(move.pod, move.no_room);
    }
  }
  std::vector<std::string> warnings;
  if (!lost.empty()) {
    warnings.push_back(fmt::format("{} with no controller would be evicted and not come back: {}",
                                   counted(lost.size(), "pod"), some_of(listed(lost), most_names_shown)));
  }
  if (!homeless.empty()) {
    warnings.push_back(fmt::format(
        "{} would be Pending for want of a node, {} {}: {}", counted(homeless.size(), "pod"),
        homeless.size() == 1 ? "namely" : "such as", homeless.begin()->first, homeless.begin()->second));
  }
  return warnings;
}

std::vector<std::string> all_warnings(const Forecast& forecast) {
  std::vector<std::string> warnings = pod_warnings(forecast);
  warnings.insert(warnings.end(), forecast.warnings.begin(), forecast.warnings.end());
  return warnings;
}

// As "3 idle, then 8 with pods to move". Empty if the nodes are all alike, and have no job.
std::string order_of(const Forecast& forecast) {
  static constexpr std::array<std::string_view, 4> kinds{"idle", "with their jobs", "with pods to move",
                                                         "with pods to wait for"};
  std::array<std::size_t, kinds.size()> counts{};
  std::set<std::pair<std::size_t, std::size_t>> in_order;  // Each kind after its first wave.
  for (const NodeVisit& visit : forecast.visits) {
    if (!visit.burden) continue;
    const std::size_t kind = visit.burden->waits           ? 3
                             : visit.burden->pods == 0     ? 0
                             : visit.burden->job_scale > 0 ? 1
                                                           : 2;
    if (counts.at(kind)++ == 0) in_order.emplace(visit.wave, kind);
  }
  std::vector<std::string> parts;
  parts.reserve(in_order.size());
  for (const auto& [wave, kind] : in_order)
    parts.push_back(fmt::format("{} {}", counts.at(kind), kinds.at(kind)));
  return parts.size() > 1 || counts[1] > 0 ? join(parts, ", then ") : "";
}

double lost_gpu_hours(const Forecast& forecast) {
  double gpus = 0;
  for (const JobRestart& each : forecast.restarts) gpus += static_cast<double>(each.gpus);
  return gpus * std::chrono::duration<double, std::ratio<3600>>(forecast.assumptions.restart).count();
}

std::size_t restarted_jobs(const Forecast& forecast) {
  planner::Names jobs;
  for (const JobRestart& each : forecast.restarts) jobs.insert(each.job);
  return jobs.size();
}

std::string note_on(const PodMove& move) {
  if (!move.replaced) return "no controller";
  if (!move.no_room.empty()) return "Pending first: " + move.no_room;
  return move.standbys.empty() ? "" : "standby on " + join(move.standbys, ", ");
}

class ForecastText {
 public:
  ForecastText(const Forecast& forecast, bool wide) : forecast_(forecast), digest_(forecast), wide_(wide) {
    add_summary();
    add_blockers();
    add_warnings();
    if (forecast.visits.empty()) return;
    add_steps();
    add_waves();
    if (wide) add_details();
    text +=
        fmt::format("\nAssumes that every step succeeds in {}, and that a reboot takes {}.\n",
                    format_duration(forecast.assumptions.step), format_duration(forecast.assumptions.reboot));
    if (const auto left = forecast.assumptions.job)
      text += fmt::format("Assumes that all jobs end in {}.\n", format_duration(*left));
    if (lost_gpu_hours(forecast) > 0)
      text += fmt::format("Assumes that a restart costs a job {}.\n",
                          format_duration(forecast.assumptions.restart));
  }

  std::string text;

 private:
  [[nodiscard]] std::size_t at_most(std::size_t count) const { return wide_ ? SIZE_MAX : count; }
  [[nodiscard]] std::string some(const std::vector<std::string>& names) const {
    return some_of(names, at_most(most_names_shown));
  }

  template <typename Items, typename Add>
  void add_section(std::string_view heading, const Items& items, Add add) {
    if (items.empty()) return;
    text += fmt::format("\n{}\n", heading);
    std::size_t shown = 0;
    for (const auto& item : items) {
      if (shown++ == at_most(most_sections)) {
        text += fmt::format("  ... and {} more, in -o wide\n", items.size() - most_sections);
        return;
      }
      add(item);
    }
  }

  void add_summary() {
    const Totals& all = digest_.all;
    const Instant now = forecast_.assumptions.now;
    const auto verdict = !digest_.blocked.empty()
                             ? fmt::format("BLOCKED on {}", counted(digest_.blocked.size(), "node"))
                         : all.nodes.empty() ? std::string("nothing to do")
                                             : std::string("all of it can finish");
    text += fmt::format("Plan as of {}: {}.\n", render_minute(now), verdict);
    if (all.nodes.empty()) return;
    const auto row = [&](std::string_view name, const std::string& value) {
      text += fmt::format("  {:<13}{}\n", name, value);
    };
    text += "\n";
    row("Nodes", fmt::format("{} of {}; {}", all.nodes.size(), forecast_.nodes,
                             all.held.empty() ? "none is cordoned"
                                              : fmt::format("{} cordoned, at most {} at a time",
                                                            all.held.size(), forecast_.most_held)));
    row("Steps", std::to_string(all.steps));
    row("Reboots", std::to_string(all.reboots));
    row("Waves", std::to_string(digest_.waves.size()));
    if (const auto order = order_of(forecast_); !order.empty()) row("Order", order);
    row("Pods moved", all.evictions == all.pods.size()
                          ? std::to_string(all.evictions)
                          : fmt::format("{}, in {} evictions", all.pods.size(), all.evictions));
    if (const auto& restarts = forecast_.restarts; !restarts.empty()) {
      const auto lost = lost_gpu_hours(forecast_);
      row("Jobs", fmt::format("{} of {}{}", counted(restarts.size(), "restart"),
                              counted(restarted_jobs(forecast_), "job"),
                              lost > 0 ? fmt::format("; {:.1f} GPU-hours lost", lost) : ""));
    }
    if (all.with_standby > 0)
      row("Standbys",
          fmt::format("{} with one; {} would land on it", counted(all.with_standby, "move"), all.to_standby));
    row("First start", *all.start - now < 1min ? "at once"
                                               : fmt::format("{}, in {}", render_minute(*all.start),
                                                             format_duration(*all.start - now)));
    if (!all.end || !digest_.blocked.empty()) return;
    row("Last end",
        fmt::format("{}, about {} after the first start", render_minute(*all.end),
                    format_duration(std::chrono::ceil<std::chrono::minutes>(*all.end - *all.start))));
  }

  void add_blockers() {
    add_section("Blockers", group_findings(forecast_.unfinished), [&](const FindingGroup& group) {
      const Finding& first = group.first();
      text += render_paragraph(
          "  ", fmt::format("{} on {}: {}", first.work.text(), some(group.nodes()), first.reason));
      for (const std::string& cause : group.causes(at_most(most_names_shown)))
        text += render_paragraph("    Cause:  ", cause);
      if (!first.remedy.empty()) text += render_paragraph("    Remedy: ", first.remedy, SIZE_MAX);
    });
    const auto awaits_job = [](const Finding& each) {
      const auto reason = model::parse_enum<gate::Reason>(each.reason);
      return reason == gate::Reason::ProtectedPods || reason == gate::Reason::Reserved;
    };
    if (!forecast_.assumptions.job && std::ranges::any_of(forecast_.unfinished, awaits_job))
      text += "  To plan past the end of jobs, say how long they have left with --job-time.\n";
  }

  void add_warnings() {
    add_section("Warnings", all_warnings(forecast_),
                [&](const std::string& each) { text += render_paragraph("  - ", each); });
  }

  void add_steps() {
    planner::ByName<std::size_t> nodes_by_line;
    for (const auto& [node, visits] : digest_.by_node) {
      for (const std::string& line : steps_by_package(visits)) ++nodes_by_line[line];
    }
    const std::size_t width = counted(digest_.all.nodes.size(), "node").size();
    add_section("Steps", nodes_by_line, [&](const auto& item) {
      text += render_paragraph(fmt::format("  {:<{}}  ", counted(item.second, "node"), width), item.first);
    });
  }

  void add_table(std::string_view heading, const Row& header, const std::vector<Row>& rows) {
    if (rows.empty()) return;
    const std::string table = render_table(header, rows);
    text += fmt::format("\n{}\n  {}\n", heading, join(split(trim(table), '\n'), "\n  "));
  }

  [[nodiscard]] Row wave_row(const std::string& number, const Totals& wave) const {
    Row row{number,
            render_minute(*wave.start).substr(0, std::string_view("Sat 2027-01-09 22:00").size()),
            std::to_string(wave.nodes.size()),
            std::to_string(wave.reboots),
            std::to_string(wave.evictions),
            some_of(listed(wave.nodes), at_most(2))};
    if (!digest_.all.zones.empty()) {
      row.insert(row.end() - 1, wave.zones.size() > 1 && !wide_ ? counted(wave.zones.size(), "zone")
                                                                : join(wave.zones, ","));
    }
    return row;
  }

  void add_waves() {
    const auto& waves = digest_.waves;
    const bool folds = !wide_ && waves.size() > first_waves + last_waves + 1;
    std::vector<Row> rows;
    for (std::size_t index = 0; index < waves.size(); ++index) {
      if (!folds || index != first_waves) {
        rows.push_back(wave_row(std::to_string(index + 1), waves[index]));
        continue;
      }
      index = waves.size() - last_waves - 1;
      Totals middle;
      for (const NodeVisit& visit : forecast_.visits) {
        if (visit.wave > first_waves && visit.wave <= index + 1) middle.add(visit);
      }
      rows.push_back(wave_row(fmt::format("{}-{}", first_waves + 1, index + 1), middle));
    }
    Row header{"WAVE", "START (UTC)", "NODES", "REBOOTS", "EVICTIONS", "NAMES"};
    if (!digest_.all.zones.empty()) header.insert(header.end() - 1, "ZONE");
    add_table("Waves", header, rows);
  }

  void add_details() {
    std::vector<Row> nodes;
    std::vector<Row> pods;
    for (const NodeVisit& visit : forecast_.visits) {
      const std::string wave = std::to_string(visit.wave);
      nodes.push_back({wave, visit.node, fmt::format("{}", visit.held), std::to_string(visit.reboots),
                       visit.order, join(steps_by_package({&visit}), "; ")});
      for (const PodMove& move : visit.moves) {
        pods.push_back({wave, move.pod, visit.node, move.to, note_on(move)});
      }
    }
    add_table("Nodes", {"WAVE", "NODE", "CORDONED", "REBOOTS", "WHY THEN", "STEPS"}, nodes);
    add_table("Pods", {"WAVE", "POD", "FROM", "TO", "NOTE"}, pods);
  }

  const Forecast& forecast_;
  Digest digest_;
  bool wide_;
};

json::object node_forecast_json(const std::string& name, const std::vector<const NodeVisit*>& visits) {
  Totals totals;
  json::array steps;
  json::array evictions;
  for (const NodeVisit* visit : visits) {
    totals.add(*visit);
    for (const model::StageLabel& step : visit->steps) {
      steps.push_back(json::object{{"wave", visit->wave},
                                   {"skyhook", step.skyhook},
                                   {"package", step.package},
                                   {"version", step.version},
                                   {"stage", model::name_of(step.stage)}});
    }
    for (const CommandRun& run : visit->commands) {
      steps.push_back(json::object{{"wave", visit->wave},
                                   {"operation", run.operation},
                                   {"group", run.group},
                                   {"command", run.command}});
    }
    for (const std::string& set : visit->restarts)
      steps.push_back(json::object{{"wave", visit->wave}, {"daemonSet", set}});
    for (const PodMove& move : visit->moves) {
      json::object eviction{{"wave", visit->wave}, {"pod", move.pod}, {"replaced", move.replaced}};
      model::put(eviction, "to", json::string(move.to));
      model::put(eviction, "pendingFirst", json::string(move.no_room));
      model::put(eviction, "standbys", to_json(listed(move.standbys)));
      evictions.push_back(std::move(eviction));
    }
  }
  json::object node{{"name", name}, {"cordoned", !totals.held.empty()}, {"reboots", totals.reboots}};
  model::put(node, "zone", json::string(visits.front()->zone));
  model::put(node, "order", json::string(visits.front()->order));
  node["steps"] = std::move(steps);
  node["evictions"] = std::move(evictions);
  return node;
}

}  // namespace

std::string render_forecast(const Forecast& forecast, bool wide) { return ForecastText(forecast, wide).text; }

json::object forecast_to_json(const Forecast& forecast) {
  const Digest digest(forecast);
  const Totals& all = digest.all;
  json::object summary{{"nodes", all.nodes.size()},
                       {"nodesCordoned", all.held.size()},
                       {"mostCordoned", forecast.most_held},
                       {"nodesBlocked", digest.blocked.size()},
                       {"steps", all.steps},
                       {"reboots", all.reboots},
                       {"waves", digest.waves.size()},
                       {"podsMoved", all.pods.size()},
                       {"evictions", all.evictions},
                       {"jobsRestarted", restarted_jobs(forecast)},
                       {"gpuHoursLost", lost_gpu_hours(forecast)}};
  model::put_time(summary, "firstStart", all.start);
  if (digest.blocked.empty()) model::put_time(summary, "lastEnd", all.end);

  json::object result{{"time", format_time(forecast.assumptions.now)}, {"canFinish", digest.blocked.empty()}};
  result["summary"] = std::move(summary);
  json::array blockers;
  for (const FindingGroup& group : group_findings(forecast.unfinished)) {
    for (const Finding* finding : group.findings) {
      json::object blocker = finding->to_json();
      blocker["node"] = finding->node;
      blocker.erase("since");  // In simulated time.
      blockers.push_back(std::move(blocker));
    }
  }
  result["blockers"] = std::move(blockers);
  result["warnings"] = to_json(all_warnings(forecast));
  json::array& restarts = result["restarts"].emplace_array();
  for (const auto& [job, gpus, time] : forecast.restarts)
    restarts.push_back(json::object{{"job", job}, {"gpus", gpus}, {"time", format_time(time)}});
  json::array waves;
  for (const Totals& wave : digest.waves) {
    json::object one{{"wave", waves.size() + 1}, {"start", format_time(*wave.start)}};
    one["nodes"] = to_json(listed(wave.nodes));
    waves.push_back(std::move(one));
  }
  result["waves"] = std::move(waves);
  json::array& nodes = result["nodes"].emplace_array();
  for (const auto& [name, visits] : digest.by_node) nodes.push_back(node_forecast_json(name, visits));
  return result;
}

}  // namespace refit::cli
