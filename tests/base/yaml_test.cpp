#include "base/yaml.hpp"

#include <filesystem>
#include <memory>
#include <random>

#include "base/file.hpp"
#include "base/text.hpp"
#include "property.hpp"

namespace refit::test {
namespace {

// The documents as JSON, or the error.
std::string read_yaml(std::string_view text) {
  const auto documents = parse_yaml(text);
  return documents ? to_text(json::array(documents->begin(), documents->end())) : documents.error().message;
}

TEST(Yaml, TypesPlainScalarsAsKubectlDoes) {
  EXPECT_EQ(read_yaml("[y, Yes, ON, n, no, Off, yEs]"), R"([[true,true,true,false,false,false,"yEs"]])");
  EXPECT_EQ(read_yaml("{a: ~, b: null, c: }"), R"([{"a":null,"b":null,"c":null}])");
  EXPECT_EQ(read_yaml("[0644, 0o644, 0x1F, 0b11, 1_000, -7, +7, 0]"), "[[420,420,31,3,1000,-7,7,0]]");
  EXPECT_EQ(read_yaml("[1e3, 08, 1.0, 18446744073709551615]"), "[[1000,8,1,18446744073709551615]]");
  EXPECT_EQ(parse_yaml("1.10")->at(0), 1.1);
  EXPECT_EQ(read_yaml("[1.2.3, 22:00, 2026-01-02, 500m, 1e, 1e999, ._5]"),
            R"([["1.2.3","22:00","2026-01-02","500m","1e","1e999","._5"]])");
}

TEST(Yaml, QuotesAndTagsOverrideTyping) {
  EXPECT_EQ(read_yaml(R"(['yes', "1", !!str 0644, !!int "5", !!binary aGk=])"),
            R"([["yes","1","0644",5,"hi"]])");
  EXPECT_THAT(read_yaml("!!int five"), HasSubstr("does not fit its tag"));
  EXPECT_THAT(read_yaml("a: .inf"), HasSubstr("line 1, column 4"));
}

TEST(Yaml, RefusesBinaryThatJsonCannotCarry) {
  EXPECT_THAT(read_yaml("a: !!binary /w=="), HasSubstr("line 1, column 4: !!binary holds bytes"));
}

TEST(Yaml, KeysBecomeStrings) { EXPECT_EQ(read_yaml("{on: 1, 0x10: 2}"), R"([{"true":1,"16":2}])"); }

TEST(Yaml, LeavesOutEmptyDocuments) {
  EXPECT_EQ(read_yaml("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n...\n"), R"([{"a":1},{"b":2}])");
  EXPECT_EQ(read_yaml(""), "[]");
}

TEST(Yaml, GivesThePlaceOfAMistake) {
  EXPECT_THAT(read_yaml("a:\n\tb: 1"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(read_yaml("a: &a [*a]"), HasSubstr("line 1, column 8"));
}

TEST(Yaml, MergesAnchoredMaps) {
  const auto merged = [](std::string_view map) {
    return parse_yaml(fmt::format("[&a {{k: 1, l: 1}}, &b {{l: 2, m: 2}}, {}]", map))->at(0).at(2);
  };
  EXPECT_EQ(merged("{<<: [*a, *b], k: 3}"), *parse_json(R"({"k":3,"l":1,"m":2})"));
  EXPECT_EQ(merged("{k: 3, <<: *a}"), *parse_json(R"({"k":1,"l":1})"));
  EXPECT_EQ(merged("{'<<': 1}"), *parse_json(R"({"<<":1})"));
  EXPECT_THAT(read_yaml("<<: 1"), HasSubstr("needs a map"));
}

TEST(Yaml, RefusesARepeatedKeyInYamlAndInJson) {
  EXPECT_THAT(read_yaml("a: 1\nb: 2\na: 3\n"), HasSubstr("line 3, column 1: the key \"a\" appears twice"));
  EXPECT_THAT(read_yaml(R"({"a": 1, "a": 2})"), HasSubstr("appears twice"));
}

TEST(Yaml, ReadsFilesAsWindowsSavesThem) {
  const std::string clean = read_yaml("a: |\n  x\n  y\n");
  EXPECT_EQ(clean, R"([{"a":"x\ny\n"}])");
  EXPECT_EQ(read_yaml("\xEF\xBB\xBF"
                      "a: |\r\n  x\r\n  y\r\n"),
            clean);
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string_view("a: |\r\n  x\r\n  y\r\n")) utf16 += {c, '\0'};
  EXPECT_EQ(read_yaml(utf16), clean);
  EXPECT_THAT(read_yaml("a: 1\nb: caf\xE9 noir\n"), AllOf(HasSubstr("line 2"), HasSubstr("UTF-8")));
}

TEST(Yaml, ReadsJsonThatIsNotYaml) {
  EXPECT_EQ(read_yaml(R"({"a": "\ud83d\ude00"})"), "[{\"a\":\"\U0001F600\"}]");
  EXPECT_EQ(read_yaml("{\"a\": 1}\n{\"b\": 2}\n"), R"([{"a":1},{"b":2}])");
}

TEST(Yaml, SeesNoLineBreakInAJsonString) {
  for (const char* separator : {"\u0085", "\u2028", "\u2029"}) {
    const std::string text = fmt::format(R"({{"a":"x {} y"}})", separator);
    EXPECT_EQ(read_yaml(text), "[" + text + "]");
  }
}

TEST(Yaml, IsNotReadAtAllPastItsSizeLimit) {
  constexpr std::size_t limit = 256 << 20;
  // Pages that are never touched cost nothing.
  const std::unique_ptr<void, decltype(&std::free)> zeros(std::calloc(limit + 1, 1), &std::free);
  EXPECT_THAT(read_yaml({static_cast<char*>(zeros.get()), limit}), HasSubstr("line 1, column 1"));
  EXPECT_EQ(read_yaml({static_cast<char*>(zeros.get()), limit + 1}), "larger than the limit of 256 MiB");
}

TEST(Yaml, AnchorsAndAliasesMayCopyThirtyTwoMebibytes) {
  const auto with_copies = [](int count) {
    return fmt::format("[&a {}, {}]", std::string((1 << 20) - 32, 'x'),
                       join(std::vector<std::string>(count - 1, "*a"), ", "));
  };
  EXPECT_TRUE(parse_yaml(with_copies(32)));
  EXPECT_THAT(error_of(parse_yaml(with_copies(33))), HasSubstr("aliases expand to more than 32 MiB"));
}

TEST(Yaml, NestsExactlyAsDeepAsJson) {
  const auto nested = [](std::size_t depth, std::string_view inmost) {
    return fmt::format("{}{}{}", std::string(depth, '['), inmost, std::string(depth, ']'));
  };
  for (const std::size_t past : {0, 1}) {
    for (const std::string& text : {nested(max_json_depth + past, ""), nested(max_json_depth + past, "1"),
                                    "[&a [[]], " + nested(max_json_depth + past - 3, "*a") + "]"}) {
      EXPECT_EQ(error_of(parse_yaml(text)).contains("nested over 200 levels deep"), past == 1) << text;
    }
  }
}

TEST(Yaml, RefusesAliasesThatExplodeOrLoop) {
  std::string bomb = "a0: &a0 [x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(read_yaml(bomb), HasSubstr("aliases expand to more than"));
  EXPECT_THAT(read_yaml("&a [*a]"), HasSubstr("no anchor &a"));
}

TEST(Yaml, RefusesDeepNestingEvenThroughAliases) {
  EXPECT_THAT(read_yaml(std::string(1'000'000, '[')), HasSubstr("levels deep"));
  const std::string open(150, '[');
  const std::string close(150, ']');
  EXPECT_THAT(read_yaml(fmt::format("- &a {0}{1}\n- {0}*a{1}\n", open, close)), HasSubstr("levels deep"));
}

TEST(Yaml, WritesSortedBlocks) {
  EXPECT_EQ(to_yaml(*parse_json(
                R"({"b":[1.5,{"c":null}],"a":"x\ny\n","v":"1.10","t":"22:00","e":[],"s":"1.2.3"})")),
            "a: |\n  x\n  y\nb:\n- 1.5\n- c: null\ne: []\ns: 1.2.3\nt: \"22:00\"\nv: \"1.10\"\n");
}

TEST(Yaml, AnyStringSurvivesWritingAndReading) {
  const std::vector<std::string> pieces{"0", "1",  "8",    "x",  "o",      "b",    "e",     "E", "_",
                                        ".", "-",  "+",    ":",  " ",      "\n",   "#",     "y", "no",
                                        "~", "<<", "null", "\t", "\u00e9", "\x1b", "'",     "[", "&",
                                        "*", "!",  "\"",   "\r", "inf",    "---",  "\u2028"};
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    const std::size_t choices = round % 2 == 0 ? 12 : pieces.size();  // Every other one is close to a number.
    for (auto length = random() % 6; length > 0; --length) text += pieces[random() % choices];
    const json::value value = json::object{{text, text}};
    ASSERT_EQ(read_yaml(to_yaml(value)), "[" + to_text(value) + "]") << to_yaml(value);
  }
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
