#include "client/cli/spec/metric_flags.h"

#include <zlib.h>

#include <limits>

#include "client/cli/files/npy_array.h"
#include "client/cli/spec/choices.h"
#include "client/cli/text/message.h"
#include "client/cli/text/numbers.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

double ParsePower(const std::string& text) {
  const double p = text == "inf" ? std::numeric_limits<double>::infinity() : ParseNumber(text).value_or(0);
  if (p < 1) Fail("--p is ", Quoted(text), ", but must be a number from 1 up, or inf");
  return p;
}

void ReadCovariance(const std::string& path, v1::Metric::Mahalanobis* out) {
  const InputFile file(path);
  if (!NpyArray::Matches(file)) Fail("--covariance: ", file.name(), " is not a .npy file");
  NpyArray array(file);
  if (array.rows() != array.columns() || array.rows() == 0 || array.rows() > limits::kWhitenedDimensions) {
    Fail("--covariance: ", file.name(), " is ", array.rows(), " by ", array.columns(),
         ", but must be square, with 1 to ", limits::kWhitenedDimensions, " rows");
  }
  out->clear_covariance();
  for (size_t row = 0; row < array.rows(); ++row) {
    for (const double value : array.Numbers(row)) out->add_covariance(value);
  }
}

}  // namespace

v1::Metric NamedMetric(const MetricFlags& flags) {
  v1::Metric named;
  if (!flags.name.empty()) ParseChoice("--metric", flags.name, &named);
  return named;
}

void ApplyMetric(const MetricFlags& flags, v1::Metric* metric) {
  const v1::Metric named = NamedMetric(flags);
  if (!flags.name.empty() && named.kind_case() != metric->kind_case()) *metric = named;
  const auto is_given = [&](const char* flag, const std::string& value, const char* owner) {
    if (!value.empty() && ChoiceName(*metric) != owner) Fail(flag, " goes only with --metric ", owner);
    return !value.empty();
  };
  if (is_given("--p", flags.p, "minkowski")) metric->mutable_minkowski()->set_p(ParsePower(flags.p));
  if (metric->has_minkowski() && metric->minkowski().p() == 0) Fail("--metric minkowski needs --p");
  if (is_given("--covariance", flags.covariance, "mahalanobis"))
    ReadCovariance(flags.covariance, metric->mutable_mahalanobis());
  if (is_given("--latitude", flags.latitude, "haversine")) metric->mutable_haversine()->set_latitude(flags.latitude);
  if (is_given("--longitude", flags.longitude, "haversine"))
    metric->mutable_haversine()->set_longitude(flags.longitude);
}

std::string DescribeMetric(const v1::Metric& metric) {
  std::string name = ChoiceName(metric);
  if (metric.has_minkowski()) return Cat(name, " with p = ", metric.minkowski().p());
  if (const v1::Metric::Haversine& columns = metric.haversine(); !columns.latitude().empty()) {
    return Cat(name, " on ", Quoted(columns.latitude()), " and ", Quoted(columns.longitude()));
  }
  const auto& covariance = metric.mahalanobis().covariance();
  if (covariance.empty()) return name;
  const uLong checksum =
      crc32_z(0, reinterpret_cast<const Bytef*>(covariance.data()), covariance.size() * sizeof(double));
  return Cat(name, " with a given covariance (checksum ", checksum, ")");
}

}  // namespace knn::cli
