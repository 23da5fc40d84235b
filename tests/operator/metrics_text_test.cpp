#include "operator/metrics_text.hpp"

#include <gtest/gtest.h>

namespace refit::op {
namespace {

TEST(MetricsText, HasWholeNumbersAndSortedEscapedLabels) {
  EXPECT_EQ(
      metrics_text({{{"nodes", "Help.", {{{{"z", "a\"b\n"}, {"a", "x"}}, 5000}}}, {"unused", "Help."}}}),
      "# HELP nodes Help.\n# TYPE nodes gauge\nnodes{a=\"x\",z=\"a\\\"b\\n\"} 5000\n");
}

TEST(MetricsText, EndsAHistogramWithItsInfiniteBucket) {
  EXPECT_EQ(metrics_text({.histograms = {{"wait", "Help.", {{0.5, 1}}, 2, 3.25}}}),
            "# HELP wait Help.\n# TYPE wait histogram\nwait_count 2\nwait_sum 3.25\n"
            "wait_bucket{le=\"0.5\"} 1\nwait_bucket{le=\"+Inf\"} 2\n");
}

}  // namespace
}  // namespace refit::op
