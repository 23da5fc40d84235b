#include "model/schedule.hpp"

#include <absl/time/time.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/enums.hpp"

namespace refit::model {
namespace {

struct Span {
  Instant from;
  Instant until;

  [[nodiscard]] bool contains(Instant time) const { return from <= time && time < until; }
};

std::optional<absl::TimeZone> load_zone(const std::string& name) {
  // Abseil opens the name as a file, and takes "localtime" for the zone of this machine.
  static const RE2 zone_name("[A-Z][-+_A-Za-z0-9]*(/[-+_A-Za-z0-9]+)*");
  absl::TimeZone zone;
  if (!RE2::FullMatch(name, zone_name) || !absl::LoadTimeZone(name, &zone)) return std::nullopt;
  return zone;
}

Result<std::chrono::minutes> time_of_day(JsonView text) {
  static const RE2 pattern("([01][0-9]|2[0-3]):([0-5][0-9])");
  int hours = 0;
  int minutes = 0;
  if (!RE2::FullMatch(text.text(), pattern, &hours, &minutes)) {
    return invalid("\"{}\" is not a time of day such as \"22:00\"", shorten(text.scalar(), 40));
  }
  return std::chrono::minutes(hours * 60 + minutes);
}

Result<Window> window_from_json(JsonView value) {
  static constexpr auto day_names = spelled("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun");
  Window window{.zone = value["timeZone"].text().empty() ? "UTC" : value["timeZone"].string()};
  window.zone_known = load_zone(window.zone).has_value();
  window.start = TRY(about("start", time_of_day(value["start"])));
  window.end = TRY(about("end", time_of_day(value["end"])));
  for (const auto& day : value["days"].strings()) {
    const auto* found = std::ranges::find(day_names, day);
    if (found == day_names.end())
      return invalid("days: \"{}\" is not one of {}", shorten(day, 40), join(day_names, ", "));
    window.days.insert(static_cast<int>(found - day_names.begin()));
  }
  for (const auto item : value["weeksOfMonth"].items()) {
    const auto week = item.integer();
    if (week != -1 && (week < 1 || week > 5)) return invalid("weeksOfMonth: use 1 to 5, or -1 for the last");
    window.weeks.insert(static_cast<int>(week));
  }
  return window;
}

Result<Blackout> blackout_from_json(JsonView value) {
  const auto from = parse_time(value["from"].text());
  const auto until = parse_time(value["until"].text());
  if (!from || !until) return invalid("from and until must be times such as 2027-11-25T00:00:00Z");
  if (*until <= *from) return invalid("until must be after from");
  return Blackout{*from, *until, value["reason"].string()};
}

bool starts_on(const Window& window, absl::CivilDay day) {
  if (!window.days.empty() && !window.days.contains(static_cast<int>(absl::GetWeekday(day)))) return false;
  return window.weeks.empty() || window.weeks.contains((day.day() - 1) / 7 + 1) ||
         (window.weeks.contains(-1) && (day + 7).month() != day.month());
}

void add_spans(const Window& window, const absl::TimeZone& zone, absl::CivilDay day,
               std::vector<Span>& spans) {
  using Info = absl::TimeZone::TimeInfo;
  const auto add = [&](absl::Time from, absl::Time until) {
    spans.push_back(
        {Instant(Duration(absl::ToUnixMillis(from))), Instant(Duration(absl::ToUnixMillis(until)))});
  };
  const auto start = zone.At(absl::CivilMinute(day) + window.start.count());
  const auto end =
      zone.At(absl::CivilMinute(day + (window.end <= window.start ? 1 : 0)) + window.end.count());
  if (start.kind == Info::REPEATED || end.kind == Info::REPEATED) {
    const auto turned_back = start.kind == Info::REPEATED ? start.trans : end.trans;
    add(start.pre, std::min(end.pre, turned_back));
    add(std::max(start.post, turned_back), end.post);
  } else if (start.kind == Info::SKIPPED && end.pre <= start.pre) {
    add(start.pre, end.pre + (start.pre - start.post));  // The end moves with the start, or nothing is left.
  } else {
    add(start.pre, end.pre);
  }
}

// Otherwise every edge of a schedule that never closes would be held against a year of spans.
std::vector<Span> joined(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::from);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (!result.empty() && span.from <= result.back().until) {
      result.back().until = std::max(result.back().until, span.until);
    } else {
      result.push_back(span);
    }
  }
  return result;
}

// Every opening that touches the days from the one before `now` to `days` after it.
std::vector<Span> spans_near(const std::vector<Window>& windows, Instant now, int days) {
  if (windows.empty()) return {{Instant::min(), Instant::max()}};
  std::vector<Span> spans;
  for (const auto& window : windows) {
    if (!window.zone_known) continue;
    const auto zone = *load_zone(window.zone);
    const auto today = absl::ToCivilDay(absl::FromUnixMillis(now.time_since_epoch().count()), zone);
    for (auto day = today - 1; day <= today + days + 1; ++day) {
      if (starts_on(window, day)) add_spans(window, zone, day, spans);
    }
  }
  return joined(std::move(spans));
}

}  // namespace

Result<Schedule> Schedule::from_json(JsonView spec) {
  Schedule schedule;
  for (const auto item : spec["windows"].items()) {
    const auto field = fmt::format("spec.windows[{}]", schedule.windows.size());
    schedule.windows.push_back(TRY(about(field, window_from_json(item))));
  }
  for (const auto item : spec["blackouts"].items()) {
    const auto field = fmt::format("spec.blackouts[{}]", schedule.blackouts.size());
    schedule.blackouts.push_back(TRY(about(field, blackout_from_json(item))));
  }
  return schedule;
}

Opening Schedule::at(Instant now) const {
  const auto blackout_at = [&](Instant time) -> const Blackout* {
    const auto found = std::ranges::find_if(
        blackouts, [&](const Blackout& each) { return Span{each.from, each.until}.contains(time); });
    return found == blackouts.end() ? nullptr : &*found;
  };
  Opening opening{.blackout = blackout_at(now)};
  // Most schedules change within the week, so the year is searched only when that finds nothing.
  for (const int days : {8, 400}) {
    const auto spans = spans_near(windows, now, days);
    const auto open_at = [&](Instant time) {
      return blackout_at(time) == nullptr &&
             std::ranges::any_of(spans, [&](const Span& span) { return span.contains(time); });
    };
    std::set<Instant> edges;
    for (const auto& span : spans) edges.insert({span.from, span.until});
    for (const auto& blackout : blackouts) edges.insert({blackout.from, blackout.until});
    opening.open = open_at(now);
    const auto horizon = windows.empty() ? Instant::max() : now + std::chrono::days(days);
    for (auto edge = edges.upper_bound(now); edge != edges.end() && *edge < horizon; ++edge) {
      if (open_at(*edge) == opening.open) continue;
      opening.changes = *edge;
      return opening;
    }
  }
  return opening;
}

std::string Schedule::unknown_zones() const {
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    if (windows[i].zone_known) continue;
    notes.push_back(
        fmt::format("spec.windows[{}].timeZone: \"{}\" is unknown, so that window never opens: "
                    "use a name such as Europe/Berlin",
                    i, shorten(windows[i].zone, 60)));
  }
  return join(notes, "; ");
}

}  // namespace refit::model
