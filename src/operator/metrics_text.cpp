#include "operator/metrics_text.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>

namespace refit::op {
namespace {

prometheus::MetricFamily family_of(const model::Gauge& gauge) {
  prometheus::MetricFamily family{gauge.name, gauge.help, prometheus::MetricType::Gauge};
  for (const model::Sample& sample : gauge.samples) {
    prometheus::ClientMetric& series = family.metric.emplace_back();
    for (const auto& [name, value] : sample.labels) series.label.push_back({name, value});
    std::ranges::sort(series.label, {}, &prometheus::ClientMetric::Label::name);
    series.gauge.value = static_cast<double>(sample.value);
  }
  return family;
}

prometheus::MetricFamily family_of(const model::Histogram& histogram) {
  prometheus::MetricFamily family{histogram.name, histogram.help, prometheus::MetricType::Histogram};
  auto& series = family.metric.emplace_back().histogram;
  series.sample_count = histogram.count;
  series.sample_sum = histogram.sum;
  for (const auto& [bound, count] : histogram.buckets) series.bucket.push_back({count, bound});
  series.bucket.push_back({histogram.count, std::numeric_limits<double>::infinity()});
  return family;
}

}  // namespace

std::string metrics_text(const model::Metrics& metrics) {
  std::vector<prometheus::MetricFamily> families;
  for (const auto& gauge : metrics.gauges) {
    if (!gauge.samples.empty()) families.push_back(family_of(gauge));
  }
  for (const auto& histogram : metrics.histograms) families.push_back(family_of(histogram));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace refit::op
