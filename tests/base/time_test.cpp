#include "base/time.hpp"

#include "property.hpp"

namespace refit::test {
namespace {

TEST(Time, IsReadInAnyZoneAndWrittenInWholeUtcSeconds) {
  const Instant time = parse_time("2024-03-01T01:30:00.75+02:00").value();
  EXPECT_EQ(time.time_since_epoch(), 1'709'249'400'750ms);
  EXPECT_EQ(format_time(time), "2024-02-29T23:30:00Z");
}

TEST(Time, MustBeWholeAndReal) {
  for (const char* text : {"", "2024-03-01", "2024-03-01T01:30:00", "2023-02-29T00:00:00Z", "infinite-future",
                           "999999999999-01-01T00:00:00Z"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

TEST(Time, HasAYearOfFourDigits) {
  for (const char* text : {"0000-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"})
    EXPECT_EQ(format_time(parse_time(text).value()), text);
  for (const char* text : {"-1-12-31T23:59:59Z", "9999-12-31T23:59:59-01:00", "9999999999-01-01T00:00:00Z"})
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
}

TEST(Time, KeepsTheEarliest) {
  std::optional<Instant> time;
  for (const auto seconds : {5s, 3s, 4s}) keep_earliest(time, Instant(seconds));
  keep_earliest(time, std::nullopt);
  EXPECT_EQ(time, Instant(3s));
}

TEST(Duration, IsReadAsGoReadsIt) {
  const std::vector<std::pair<const char*, Duration>> cases{{"0", 0s},      {"1h30m", 90min}, {"1.5h", 90min},
                                                            {"-2s", -2s},   {"1ns", 1ms},     {"-1ns", -1ms},
                                                            {".5s", 500ms}, {"1500µs", 2ms}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_duration(text), expected) << text;
  EXPECT_EQ(parse_duration("1000\u03bcs"), 1ms);
  EXPECT_EQ(parse_duration("2562047h"), 2'562'047h);
  for (const char* text : {"", "5", "2d", "1h 30m", "inf", "s", "2562048h"}) {
    EXPECT_THAT(error_of(parse_duration(text)), HasSubstr("is not a duration")) << text;
  }
}

TEST(Duration, IsShownInItsTwoLargestUnits) {
  EXPECT_EQ(format_duration(-5s), "0s");
  EXPECT_EQ(format_duration(59'999ms), "59s");
  EXPECT_EQ(format_duration(200s), "3m20s");
  EXPECT_EQ(format_duration(2h + 59s), "2h");
  EXPECT_EQ(format_duration(76h + 5min), "3d4h");
}

}  // namespace
}  // namespace refit::test
