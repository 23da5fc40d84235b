#include "kinds/packages/batches.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "../base/property.hpp"

namespace refit::packages {
namespace {

using packages::Growth;

TEST(BatchSize, GrowsAfterSuccessAndShrinksAfterFailureBelowTheSafetyLimit) {
  struct Case {
    Growth growth;
    packages::BatchState state;
    std::int64_t size;
  };
  const packages::BatchState passed{.completed_nodes = 10, .last_batch_size = 7};
  const packages::BatchState failed{
      .completed_nodes = 48, .failed_nodes = 1, .last_batch_size = 7, .last_batch_failed = true};
  const packages::BatchState failed_late{
      .completed_nodes = 49, .failed_nodes = 1, .last_batch_size = 7, .last_batch_failed = true};
  const std::vector<Case> cases{{Growth::Fixed, {}, 4},
                                {Growth::Fixed, passed, 4},
                                {Growth::Fixed, failed, 4},
                                {Growth::Linear, {}, 4},
                                {Growth::Linear, passed, 9},
                                {Growth::Linear, failed, 5},
                                {Growth::Exponential, {}, 4},
                                {Growth::Exponential, passed, 21},
                                {Growth::Exponential, failed, 2},
                                {Growth::Linear, failed_late, 9},
                                {Growth::Exponential, failed_late, 21}};
  for (const auto& each : cases) {
    const packages::Strategy strategy{
        .growth = each.growth, .initial_batch = 4, .delta = 2, .growth_factor = 3};
    EXPECT_EQ(next_batch_size(strategy, each.state, 100, 100), each.size) << "case " << &each - cases.data();
  }
}

TEST(BatchSize, IsAtLeastOneAndWithinTheCeilingAndTheNodesLeft) {
  test::expect_always([] {
    using test::any_below;
    const auto any_step = [] {
      return any_below(4) == 0 ? std::numeric_limits<std::int64_t>::max() : 2 + any_below(9);
    };
    const packages::Strategy strategy{.growth = static_cast<Growth>(any_below(3)),
                                      .initial_batch = any_step(),
                                      .delta = any_step(),
                                      .growth_factor = any_step()};
    const packages::BatchState state{.completed_nodes = any_below(50),
                                     .last_batch_size = any_below(50),
                                     .last_batch_failed = any_below(2) == 0};
    const std::int64_t left = 1 + any_below(50);
    const std::int64_t ceiling = 1 + any_below(50);
    const auto size = next_batch_size(strategy, state, state.completed_nodes + left, ceiling);
    return size >= 1 && size <= ceiling && size <= left;
  });
}

TEST(Compartments, AmongEqualStrategiesTheSmallerCeilingAndThenTheSmallerNameWins) {
  const auto selector = model::Selector::parse("gpu").value();
  packages::DeploymentPolicy policy;
  policy.compartments = {
      {"half", selector, {.percent = 50}}, {"couple", selector, {.count = 2}}, {"__default__"}};
  Compartments compartments({}, &policy);
  std::string homes;
  for (const auto* name : {"a", "b", "c", "d"}) {
    model::Node node;
    node.name = name;
    node.labels = {{"gpu", ""}};
    compartments.update(node, {});
    homes += compartments.name(compartments.of("a").value()) + ";";
  }
  EXPECT_EQ(homes, "half;half;half;couple;");
  EXPECT_EQ(compartments.nodes(1), 4);
}

}  // namespace
}  // namespace refit::packages
