#include "base/quantity.hpp"

#include "property.hpp"

namespace refit::test {
namespace {

Quantity amount(std::string_view text) { return parse_quantity(text).value(); }

TEST(Quantity, ReadsEveryKindOfSuffix) {
  EXPECT_EQ(amount("100m").millis(), 100);
  EXPECT_EQ(amount("-.5").millis(), -500);
  EXPECT_EQ(amount("1.5Gi").units(), 1'610'612'736);
  EXPECT_EQ(amount("2E").units(), 2'000'000'000'000'000'000);
  EXPECT_EQ(amount("2E+3"), amount("2k"));
  EXPECT_EQ(amount("1e-3"), amount("1000u"));
}

TEST(Quantity, RoundsUpAndStopsAtTheLargestAmount) {
  EXPECT_EQ(amount("1e-999"), amount("1n"));
  EXPECT_EQ(amount("1.0000000000000000000000001").units(), 2);
  for (const char* huge : {"8Ei", "1e999", "99999999999999999999999999999999999999999Ei"}) {
    EXPECT_EQ(amount(huge).units(), INT64_MAX) << huge;
    EXPECT_EQ(amount(huge).millis(), INT64_MAX) << huge;
  }
}

TEST(Quantity, RefusesNearMisses) {
  for (const char* text : {"", "Mi", "1K", "1GB", "1 Gi", "1.2.3", "1e", "1e+-3", "--1"}) {
    EXPECT_THAT(error_of(parse_quantity(text)), HasSubstr("is not a quantity")) << text;
  }
}

TEST(Quantity, IsExactInEveryNotation) {
  expect_always([](std::uint32_t count) {
    RC_ASSERT(amount(fmt::format("{}Mi", count)).units() == std::int64_t{count} << 20);
    RC_ASSERT(amount(fmt::format("{}.{:03}", count / 1000, count % 1000)).millis() == count);
  });
}

}  // namespace
}  // namespace refit::test
