#include "base/yaml.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "property.hpp"

namespace refit::test {
namespace {

// The documents as a JSON list, or the error.
std::string read_yaml(std::string_view text) {
  const auto documents = parse_yaml(text);
  return documents ? to_text(json::array(documents->begin(), documents->end())) : error_of(documents);
}

TEST(Yaml, TypesScalarsAsKubectlDoes) {
  EXPECT_EQ(read_yaml("[yes, Off, ~, 0644, 0x10, 1_000, 1e3, 1.2.3, 22:00, 2024-01-01, '1', !!str 1]"),
            R"([[true,false,null,420,16,1000,1000,"1.2.3","22:00","2024-01-01","1","1"]])");
}

TEST(Yaml, ReadsAFileAsPeopleSaveIt) {
  EXPECT_EQ(read_yaml("\xEF\xBB\xBF# note\r\n---\r\n---\r\na: |\r\n  b\r\n...\r\n---\r\nc: 1 # note"),
            R"([{"a":"b\n"},{"c":1}])");
  EXPECT_EQ(read_yaml(""), "[]");
}

TEST(Yaml, FollowsAnchorsAndMerges) {
  EXPECT_EQ(read_yaml("- &x {a: 1, b: 2}\n- *x\n- {<<: *x, b: 3}"),
            R"([[{"a":1,"b":2},{"a":1,"b":2},{"a":1,"b":3}]])");
}

TEST(Yaml, ReadsJsonThatIsNotYaml) {
  EXPECT_EQ(read_yaml(R"({"a":"\ud83d\ude00"} {"b":1})"), R"([{"a":"😀"},{"b":1}])");
}

TEST(Yaml, GivesThePlaceOfAMistake) {
  EXPECT_THAT(read_yaml("a: 1\nb: 2\na: 3"), HasSubstr(R"(line 3, column 1: the key "a" appears twice)"));
  EXPECT_THAT(read_yaml("a:\n\tb: 1"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(read_yaml("a: 1\nb: caf\xe9 au lait"), HasSubstr("line 2"));
  EXPECT_THAT(read_yaml("a: &a [*a]"), HasSubstr("line 1, column 8"));
}

TEST(Yaml, IsRefusedWhenTooDeepOrWhenAliasesExplode) {
  EXPECT_THAT(read_yaml(std::string(100'000, '[')), HasSubstr("levels deep"));
  std::string bomb = "a0: &a0 " + std::string(1000, 'x') + "\n";
  for (int level = 1; level < 30; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(read_yaml(bomb), HasSubstr("aliases expand"));
}

TEST(Yaml, IsWrittenSortedAndQuotedWhereItMustBe) {
  EXPECT_EQ(to_yaml(parsed(R"({"b":["no","1.10","22:00","plain",1.5,null],"a":"x\ny\n"})")),
            "a: |\n  x\n  y\nb:\n- \"no\"\n- \"1.10\"\n- \"22:00\"\n- plain\n- 1.5\n- null\n");
}

TEST(Yaml, ReadsBackWhateverItWrites) {
  expect_always([] {
    const json::value value = any_object(3);
    const std::string text = to_yaml(value);
    RC_LOG() << text;
    RC_ASSERT(parse_yaml(text).value() == std::vector{value});
  });
}

TEST(Yaml, ReadsTheProjectsOwnCrds) {
  for (const auto& file : std::filesystem::directory_iterator(REFIT_SOURCE_DIR "/deploy/crds")) {
    EXPECT_THAT(read_yaml(read_file(file.path(), 1 << 20).value()),
                HasSubstr(R"("kind":"CustomResourceDefinition")"));
  }
}

}  // namespace
}  // namespace refit::test
