#include "kube/bulk.hpp"

#include <gtest/gtest.h>

#include <random>

namespace refit::kube {
namespace {

// Its strings are made of the very bytes that give JSON its shape.
json::value treacherous_value(std::mt19937& random, int depth) {
  const auto text = [&] {
    static constexpr std::string_view bytes = "[]{}\",:\\ a";
    std::string result(random() % 5, ' ');
    for (char& byte : result) byte = bytes[random() % bytes.size()];
    return result;
  };
  const auto shape = depth == 0 ? 0 : random() % 5;
  if (shape < 2) return json::string(text());
  json::array array;
  json::object object;
  for (auto left = random() % 3; left > 0; --left) {
    array.push_back(treacherous_value(random, depth - 1));
    object[text()] = array.back();
  }
  return shape == 2 ? json::value(array) : json::value(object);
}

std::string pod_with(const json::array& managed_fields) {
  return to_text(json::object{{"name", "a"}, {"managedFields", managed_fields}, {"after", json::array{"]"}}});
}

TEST(Bulk, ManagedFieldsAreEmptiedWhateverTheyHold) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    json::array entries;
    for (auto left = random() % 3; left > 0; --left) entries.push_back(treacherous_value(random, 3));
    ASSERT_EQ(without_bulk(pods, pod_with(entries)), pod_with({})) << to_text(entries);
  }
}

TEST(Bulk, ANodeLosesItsImagesAndAPodDoesNot) {
  const std::string_view text =
      R"({"a":[1],"managedFields":[{}],"images":[{"names":["x]","y"]},{}],"z":[2]})";
  EXPECT_EQ(without_bulk(nodes, text), R"({"a":[1],"managedFields":[],"images":[],"z":[2]})");
  EXPECT_TRUE(without_bulk(pods, text).contains(R"("names")"));
}

TEST(Bulk, OtherKindsAndCutTextStayAsTheyAre) {
  const auto text = pod_with({"manager"});
  EXPECT_EQ(without_bulk(jobs, text), text);
  const auto cut = text.substr(0, text.find(']'));
  EXPECT_EQ(without_bulk(pods, cut), cut);
}

}  // namespace
}  // namespace refit::kube
