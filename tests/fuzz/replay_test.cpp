#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.hpp"
#include "targets.hpp"

namespace refit::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndKeepTheirLawsOnPartsOfThem) {
  for (const auto& [name, target] : targets()) {
    const auto folder = std::filesystem::path(REFIT_SOURCE_DIR "/tests/fuzz/seeds") / name;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const std::string seed = read_file(file.path(), 1 << 20).value();
      EXPECT_TRUE(target(seed)) << file;
      for (std::size_t size = 0; size < seed.size(); size += 1 + size / 8) target(seed.substr(0, size));
    }
  }
}

}  // namespace
}  // namespace refit::fuzz
