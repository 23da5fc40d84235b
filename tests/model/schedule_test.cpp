#include "model/schedule.hpp"

#include "base/text.hpp"
#include "objects.hpp"

namespace refit::model {
namespace {

// The next flips from a time on, as "open 03-29T01:00 close 03-29T02:00", in UTC.
std::string flips(std::string_view spec, std::string_view from, int count = 2) {
  const auto schedule = Schedule::from_json(object_of(spec)).value();
  std::vector<std::string> all;
  for (auto opening = schedule.at(parse_time(fmt::format("{}:00Z", from)).value());
       opening.changes && count-- > 0; opening = schedule.at(*opening.changes)) {
    all.push_back((opening.open ? "close " : "open ") + format_time(*opening.changes).substr(5, 11));
  }
  return join(all, " ");
}

std::string berlin(std::string_view start, std::string_view end) {
  return fmt::format("windows: [{{start: '{}', end: '{}', timeZone: Europe/Berlin}}]", start, end);
}

TEST(Windows, OneThatCrossesMidnightBelongsToTheDayOfItsStart) {
  constexpr auto spec = "windows: [{days: [Sat], start: '22:00', end: '04:00'}]";
  EXPECT_EQ(flips(spec, "2026-01-03T01:00"), "open 01-03T22:00 close 01-04T04:00");
  EXPECT_EQ(flips(spec, "2026-01-04T03:59"), "close 01-04T04:00 open 01-10T22:00");
}

TEST(Windows, TheMostThatAPolicyCanHaveMayOverlapAndNeverClose) {
  std::vector<std::string> windows;
  for (int index = 0; index < 64; ++index) {
    const auto time = [](int minute) { return fmt::format("'{:02}:{:02}'", minute / 60 % 24, minute % 60); };
    windows.push_back(fmt::format("{{start: {}, end: {}}}", time(index * 23), time(index * 23 + 30)));
  }
  EXPECT_EQ(flips(fmt::format("windows: [{}]", join(windows, ", ")), "2026-01-01T00:00"), "");
}

TEST(Windows, EqualTimesMeanAWholeDayAndNeighboursJoin) {
  EXPECT_EQ(flips("windows: [{days: [Sat, Sun], start: '00:00', end: '00:00'}]", "2026-01-01T00:00"),
            "open 01-03T00:00 close 01-05T00:00");
  EXPECT_EQ(flips("windows: [{start: '00:00', end: '00:00'}]", "2026-01-01T00:00"), "");
}

TEST(Windows, ASkippedHourMovesForward) {
  EXPECT_EQ(flips(berlin("02:30", "04:00"), "2026-03-28T12:00"), "open 03-29T01:30 close 03-29T02:00");
  EXPECT_EQ(flips(berlin("02:00", "03:00"), "2026-03-28T12:00"), "open 03-29T01:00 close 03-29T02:00");
  EXPECT_EQ(flips(berlin("22:00", "04:00"), "2026-03-28T12:00"), "open 03-28T21:00 close 03-29T02:00");
}

TEST(Windows, ARepeatedHourCountsAtBothReadings) {
  EXPECT_EQ(flips(berlin("02:15", "02:45"), "2026-10-24T12:00", 4),
            "open 10-25T00:15 close 10-25T00:45 open 10-25T01:15 close 10-25T01:45");
  EXPECT_EQ(flips(berlin("22:00", "04:00"), "2026-10-24T12:00"), "open 10-24T20:00 close 10-25T03:00");
}

TEST(Windows, AZoneMayBeOffByFortyFiveMinutes) {
  EXPECT_EQ(flips("windows: [{days: [Fri], start: '01:00', end: '02:00', timeZone: Asia/Kathmandu}]",
                  "2026-01-01T00:00"),
            "open 01-01T19:15 close 01-01T20:15");
}

TEST(Windows, TheLastWeekOfAMonthMayBeItsFourthOrFifth) {
  const auto saturday = [](int week) {
    return fmt::format("windows: [{{days: [Sat], weeksOfMonth: [{}], start: '01:00', end: '02:00'}}]", week);
  };
  EXPECT_EQ(flips(saturday(-1), "2026-01-01T00:00", 3),
            "open 01-31T01:00 close 01-31T02:00 open 02-28T01:00");
  EXPECT_EQ(flips(saturday(5), "2026-02-01T00:00", 1), "open 05-30T01:00");
}

TEST(Windows, OneInAnUnknownZoneNeverOpensAndIsNamed) {
  for (const std::string_view zone : {"Europe/Atlantis", "localtime", "../UTC"}) {
    const auto spec = fmt::format("windows: [{{start: '00:00', end: '00:00', timeZone: {}}}]", zone);
    const auto schedule = Schedule::from_json(object_of(spec)).value();
    EXPECT_FALSE(schedule.at({}).open);
    EXPECT_THAT(schedule.unknown_zones(), HasSubstr(zone));
  }
}

TEST(Windows, TheNextOpeningIsAfterAnyBlackout) {
  constexpr auto blackout = "blackouts: [{from: '2026-01-01T01:30:00Z', until: '2026-02-01T01:15:00Z'}]";
  EXPECT_EQ(flips(blackout, "2026-01-01T00:00"), "close 01-01T01:30 open 02-01T01:15");
  EXPECT_EQ(
      flips(fmt::format("windows: [{{start: '01:00', end: '02:00'}}], {}", blackout), "2026-01-01T00:00", 3),
      "open 01-01T01:00 close 01-01T01:30 open 02-01T01:15");
}

}  // namespace
}  // namespace refit::model
