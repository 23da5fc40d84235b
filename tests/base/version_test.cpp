#include "base/version.hpp"

#include "property.hpp"

namespace refit::test {
namespace {

TEST(Version, IsOrderedBySemVerPrecedence) {
  const std::vector<const char*> rising{
      "0.9",        "1.0.0-2", "1.0.0-10", "1.0.0-alpha", "1.0.0-alpha.1",          "1.0.0-alpha.beta",
      "1.0.0-rc-1", "v1",      "1.2",      "1.10",        "99999999999999999999999"};
  for (std::size_t left = 0; left < rising.size(); ++left) {
    for (std::size_t right = 0; right < rising.size(); ++right) {
      EXPECT_EQ(version_less(rising[left], rising[right]), left < right)
          << rising[left] << " " << rising[right];
    }
  }
}

TEST(Version, IsTheSameHoweverItIsSpelt) {
  for (const char* text : {"v1.2", "1.2.0", "1.2.0+build-7"}) {
    EXPECT_EQ(Version::parse(text).value(), Version::parse("1.2").value()) << text;
  }
}

TEST(Version, ThatIsMalformedIsNeitherLowerNorHigher) {
  for (const char* text :
       {"", "v", "latest", "01", "1.", "1.2.3.4", "1.2-rc", "1.2.3-", "1.2.3-01", "1.2.3+"}) {
    EXPECT_FALSE(Version::parse(text)) << text;
    EXPECT_FALSE(version_less(text, "2") || version_less("0", text)) << text;
  }
}

}  // namespace
}  // namespace refit::test
