#include "kinds/notices/story.hpp"

#include "base/text.hpp"

namespace refit::notices {
namespace {

using engine::Finding;
using engine::Outlook;
using model::NoticeEvent;
using Findings = std::vector<const Finding*>;

// A step is tried again three times in this time, and nodes that join one by one are one piece of work.
constexpr Duration settling_time = 1min;
// Most drains meet a PodDisruptionBudget for a while.
constexpr Duration blocked_patience = 10min;
constexpr Duration pause_between_troubles = 15min;

Findings those(const Findings& all, const std::function<bool(const Finding&)>& test) {
  Findings found;
  std::ranges::copy_if(all, std::back_inserter(found), [&](const Finding* each) { return test(*each); });
  return found;
}

std::vector<std::string> nodes_of(const Findings& findings) {
  std::vector<std::string> names;
  std::ranges::transform(findings, std::back_inserter(names), &Finding::node);
  return names;
}

}  // namespace

Findings Story::news_of(Trouble& trouble, Findings findings, Instant now) {
  planner::ByName<Instant> since;
  for (const auto* each : findings)
    since.emplace(each->node, trouble.since.try_emplace(each->node, now).first->second);
  trouble.since = std::move(since);
  std::erase_if(trouble.told, [&](const std::string& node) { return !trouble.since.contains(node); });
  std::erase_if(findings, [&](const Finding* each) {
    if (trouble.told.contains(each->node)) return true;
    const auto due = std::max(
        trouble.quiet_until,
        trouble.since.at(each->node) + (each->outlook == Outlook::Failed ? settling_time : blocked_patience));
    if (now < due) keep_earliest(wake_at_, due);
    return now < due;
  });
  for (const auto* each : findings) trouble.told.insert(each->node);
  if (!findings.empty()) trouble.quiet_until = now + pause_between_troubles;
  return findings;
}

std::vector<Notice> Story::follow(const model::HolderId& work, const Findings& findings, Instant now,
                                  bool is_first_look) {
  std::vector<Notice> news;
  const auto tell = [&](NoticeEvent event, std::vector<std::string> nodes, std::string_view verb,
                        std::string_view more = {}) {
    auto text =
        printable(fmt::format("{} {} {}{}", work.text(), verb, some_of(nodes, 5), shorten(more, 600)));
    std::ranges::replace(text, '\n', ' ');
    news.push_back({event, work, now, std::move(text), std::move(nodes)});
  };
  wake_at_.reset();
  const auto open =
      those(findings, [](const Finding& each) { return !each.over() && each.reason != "Ignored"; });
  const auto begun = those(open, [](const Finding& each) {
    return each.outlook == Outlook::Working || each.outlook == Outlook::Failed;
  });
  if (!is_under_way() && !begun.empty() && !is_first_look)
    tell(NoticeEvent::Started, nodes_of(open), "has started on");
  for (const auto* each : begun) touched_.insert(each->node);

  const auto has_failed = [](const Finding& each) {
    return each.outlook == Outlook::Failed && each.reason != "NeedsPerson";
  };
  const auto detail = [](const Findings& found) {
    return fmt::format(": {}. {}", shorten(found.front()->cause, 300), found.front()->remedy);
  };
  if (const auto found = news_of(failed_, those(open, has_failed), now); !found.empty())
    tell(NoticeEvent::Failed, nodes_of(found), "has failed on", detail(found));
  const auto is_stuck = [&](const Finding& each) { return each.needs_person() && !has_failed(each); };
  if (const auto found = news_of(blocked_, those(open, is_stuck), now); !found.empty())
    tell(NoticeEvent::NeedsPerson, nodes_of(found), "needs a person on", detail(found));

  over_since_ = open.empty() && is_under_way() ? std::optional(over_since_.value_or(now)) : std::nullopt;
  if (over_since_ && now < *over_since_ + settling_time) {
    keep_earliest(wake_at_, *over_since_ + settling_time);
  } else if (over_since_) {
    tell(NoticeEvent::Finished, {touched_.begin(), touched_.end()},
         findings.empty() ? "has ended on" : "has finished on");
    touched_.clear();
  }
  return news;
}

}  // namespace refit::notices
