#include "kube/server_json.hpp"

#include <gmock/gmock.h>

namespace refit::kube {
namespace {

std::string nested(std::size_t depth, std::string_view inmost) {
  return fmt::format("{}{}{}", std::string(depth, '['), inmost, std::string(depth, ']'));
}

std::string read_back(std::string_view text) { return to_text(parse_server_json(text).value()); }

TEST(ServerJson, KeepsEverythingAtTheDepthLimit) {
  EXPECT_EQ(read_back(nested(max_json_depth, "1")), nested(max_json_depth, "1"));
}

TEST(ServerJson, LeavesOutOnlyWhatLiesPastTheDepthLimit) {
  const auto around = [](const std::string& deep) { return R"({"a":"[\"{\\","b":)" + deep + R"(,"c":1})"; };
  for (const std::size_t depth : {max_json_depth, 10'000UZ})
    EXPECT_EQ(read_back(around(nested(depth, R"("]\"}")"))), around(nested(max_json_depth - 1, "")));
}

TEST(ServerJson, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(read_back("{\"é\xff\":\"\xe2\x82\"}"), "{\"é\uFFFD\":\"\uFFFD\uFFFD\"}");
}

TEST(ServerJson, StillRefusesWhatIsNotJson) {
  for (const std::string& text : {std::string("<html>"), std::string("]"), std::string(1000, '[')})
    EXPECT_FALSE(parse_server_json(text)) << text;
}

}  // namespace
}  // namespace refit::kube
