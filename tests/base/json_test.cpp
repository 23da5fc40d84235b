#include "property.hpp"

namespace refit::test {
namespace {

TEST(JsonText, StaysJsonForANumberThatOverflowed) {
  EXPECT_EQ(to_text(parse_json(R"([1e999,{"Infinity":-1e999}])").value()), R"([1E308,{"Infinity":-1E308}])");
}

TEST(Json, IsWrittenWithoutSpacesInTheOrderGiven) {
  EXPECT_EQ(to_text(parsed(R"({ "b": [1, true], "a": "é" })")), R"({"b":[1,true],"a":"é"})");
}

TEST(Json, SaysWhereItIsBroken) {
  EXPECT_THAT(error_of(parse_json("{\n  \"a\": oops\n}")), HasSubstr("line 2, column 8"));
  for (const char* text : {"", "{", "{} x", "\"\xff\""}) EXPECT_FALSE(parse_json(text)) << text;
}

TEST(Json, IsRefusedPastItsDepthLimit) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(max_json_depth)));
  EXPECT_FALSE(parse_json(nested(max_json_depth + 1)));
}

TEST(Json, ObjectAtMakesItsWayAndKeepsNeighbours) {
  json::value value = parsed(R"({"a":{"keep":1,"b":null}})");
  object_at(value.get_object(), {"a", "b", "c"})["d"] = 2;
  EXPECT_EQ(to_text(value), R"({"a":{"keep":1,"b":{"c":{"d":2}}}})");
}

TEST(MergePatch, MergesObjectsReplacesListsAndDeletesByNull) {
  json::value value = parsed(R"({"a":{"b":1,"c":2},"list":[1,2],"gone":3})");
  apply_merge_patch(value, parsed(R"({"a":{"b":null,"d":{"e":null}},"list":[3],"gone":null})"));
  EXPECT_EQ(value, parsed(R"({"a":{"c":2,"d":{}},"list":[3]})"));
}

TEST(MergePatch, HoldsOnlyWhatChanged) {
  EXPECT_EQ(to_text(make_merge_patch(parsed(R"({"a":{"b":1,"c":2},"d":3,"e":4})").as_object(),
                                     parsed(R"({"a":{"b":1,"c":5},"e":4})").as_object())),
            R"({"d":null,"a":{"c":5}})");
}

TEST(MergePatch, TurnsAnyObjectIntoAnyOther) {
  expect_always([] {
    json::value from = any_object(3);
    const json::object to = any_object(3);
    apply_merge_patch(from, make_merge_patch(from.get_object(), to));
    RC_ASSERT(from == to);
  });
}

TEST(JsonView, ReadsWhatIsAbsentOrOfAnotherTypeAsEmpty) {
  const json::value value = parsed(R"({"text":"a","null":null,"half":0.5,"huge":18446744073709551615})");
  const JsonView view(value);
  EXPECT_FALSE(view["null"]);
  EXPECT_FALSE(view["text"]["deeper"]["still"]);
  EXPECT_EQ(view["half"].text(), "");
  EXPECT_EQ(view["text"].integer(7), 7);
  EXPECT_EQ(view["half"].optional_integer(), std::nullopt);
  EXPECT_EQ(view["huge"].optional_integer(), std::nullopt);
  EXPECT_TRUE(view["text"].boolean(true));
  EXPECT_TRUE(view["text"].items().empty());
}

TEST(JsonView, ReadsScalarsListsAndMaps) {
  const json::value value = parsed(R"({"half":1.5,"two":2,"list":["a","b"],"map":{"z":"1","a":"2"}})");
  const JsonView view(value);
  EXPECT_EQ(view["half"].scalar(), "1.5");
  EXPECT_EQ(view["two"].scalar(), "2");
  EXPECT_THAT(view["list"].strings(), ElementsAre("a", "b"));
  EXPECT_EQ(view["map"].string_map(), (StringMap{{"a", "2"}, {"z", "1"}}));
}

}  // namespace
}  // namespace refit::test
