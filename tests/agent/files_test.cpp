#include "agent/files.hpp"

#include <future>

#include "node.hpp"

namespace refit::agent::test {
namespace {

using SideBySide = OnANode;

TEST_F(SideBySide, ADirectoryThatTwoMakeAtOnceStaysTheOneThatTheFirstIsUsing) {
  for (int round = 0; round < 200; ++round) {
    const Path folder = host(fmt::format("/{}", round));
    const auto make_and_fill = [&]() -> Result<> {
      TRY(make_directory(folder, 0700));
      return make_directories(folder / "inner");
    };
    auto other = std::async(std::launch::async, make_and_fill);
    for (const auto& outcome : {make_and_fill(), other.get()})
      ASSERT_TRUE(outcome) << outcome.error().message;
  }
}

}  // namespace
}  // namespace refit::agent::test
