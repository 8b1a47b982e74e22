#include "tests/support/oracle.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

namespace knn::testing {
namespace {

double Percentile(const std::vector<double>& sorted, double percent) {
  const double place = percent / 100 * static_cast<double>(sorted.size() - 1);
  return std::lerp(sorted[std::floor(place)], sorted[std::ceil(place)], place - std::floor(place));
}

const google::protobuf::Value& CellOf(const v1::Point& point, const v1::Column& column) {
  const auto found = point.row().fields().find(column.name());
  return found == point.row().fields().end() ? google::protobuf::Value::default_instance() : found->second;
}

}  // namespace

Oracle::Oracle(v1::CollectionSpec spec, const std::vector<v1::Point>& fitted, const std::vector<v1::Point>& points)
    : spec_(std::move(spec)), features_(spec_.vector().dimensions() + spec_.table().columns_size()) {
  for (size_t feature = 0; feature < features_.size(); ++feature) {
    std::set<std::string> categories;
    std::vector<double> values;
    for (const v1::Point& point : fitted) {
      if (IsNominal(feature)) {
        categories.insert(Category(point, feature));
      } else if (!std::isnan(Number(point, feature))) {
        values.push_back(Number(point, feature));
      }
    }
    features_[feature].categories.assign(categories.begin(), categories.end());
    if (!values.empty()) FitNumbers(std::move(values), fitted.size(), features_[feature]);
  }
  if (spec_.metric().has_mahalanobis()) FitPrecision(fitted);
  for (const v1::Point& point : points) encoded_[point.id()] = Encode(point);
}

bool Oracle::IsNominal(size_t feature) const {
  return spec_.has_table() && spec_.table().columns(feature).type() == v1::COLUMN_TYPE_NOMINAL;
}

double Oracle::Number(const v1::Point& point, size_t feature) const {
  if (spec_.has_vector()) return point.vector().values(feature);
  const v1::Column& column = spec_.table().columns(feature);
  const google::protobuf::Value& cell = CellOf(point, column);
  if (cell.has_number_value()) return cell.number_value();
  if (!cell.has_string_value()) return NAN;
  return std::find(column.levels().begin(), column.levels().end(), cell.string_value()) - column.levels().begin();
}

std::string Oracle::Category(const v1::Point& point, size_t feature) const {
  const google::protobuf::Value& cell = CellOf(point, spec_.table().columns(feature));
  return cell.has_string_value() ? "=" + cell.string_value() : "missing";
}

void Oracle::FitNumbers(std::vector<double> values, size_t rows, Feature& feature) const {
  std::ranges::sort(values);
  feature.is_empty = false;
  feature.median = Percentile(values, 50);
  values.resize(rows, feature.median);
  std::ranges::sort(values);
  const long double mean = std::accumulate(values.begin(), values.end(), 0.0L) / rows;
  long double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double range = values.back() - values.front();
  const std::map<v1::Scaling, std::pair<double, double>> scalers = {
      {v1::SCALING_NONE, {0, 1}},
      {v1::SCALING_Z_SCORE, {mean, range == 0 ? 0 : std::sqrt(squares / rows)}},
      {v1::SCALING_MIN_MAX, {values.front(), range}},
      {v1::SCALING_MAX_ABS, {0, std::max(std::abs(values.front()), std::abs(values.back()))}},
      {v1::SCALING_ROBUST, {feature.median, Percentile(values, 75) - Percentile(values, 25)}}};
  std::tie(feature.center, feature.width) = scalers.at(spec_.scaling());
  if (feature.width == 0) feature.width = 1;
}

std::vector<double> Oracle::EncodeAsGiven(const v1::Point& point) const {
  std::vector<double> encoded;
  const auto number_of = [&](const std::string& key) {
    return vocabulary_.emplace(key, vocabulary_.size()).first->second;
  };
  const auto set = [&](const std::string& key, double value) {
    encoded.resize(std::max(encoded.size(), number_of(key) + 1));
    encoded[number_of(key)] = value;
  };
  for (const char bit : point.bits()) encoded.push_back(bit - '0');
  for (size_t at = 0, size = 0; at < point.text().size(); at += size) {
    size = std::max(std::countl_one(static_cast<uint8_t>(point.text()[at])), 1);
    encoded.push_back(number_of(point.text().substr(at, size)));
  }
  for (int i = 0; const uint32_t index : point.sparse().indices())
    set(std::to_string(index), point.sparse().values(i++));
  for (const std::string& token : point.tokens().values()) set(token, 1);
  return encoded;
}

std::vector<double> Oracle::Encode(const v1::Point& point) const {
  if (features_.empty()) return EncodeAsGiven(point);
  std::vector<double> encoded;
  for (size_t i = 0; i < features_.size(); ++i) {
    const Feature& feature = features_[i];
    double weight = spec_.vector().weights().empty() ? 1 : spec_.vector().weights(i);
    if (spec_.has_table() && spec_.table().columns(i).has_weight()) weight = spec_.table().columns(i).weight();
    if (IsNominal(i) && spec_.metric().has_hamming()) {
      encoded.push_back(weight * vocabulary_.emplace(Category(point, i), vocabulary_.size()).first->second);
      continue;
    }
    for (const std::string& category : feature.categories) {
      encoded.push_back(category == Category(point, i) ? weight : 0);
    }
    if (IsNominal(i) || (spec_.has_table() && feature.is_empty)) continue;
    const double number = Number(point, i);
    encoded.push_back(((std::isnan(number) ? feature.median : number) - feature.center) / feature.width * weight);
  }
  return encoded;
}

// By Gauss-Jordan elimination on the covariance beside the identity.
void Oracle::FitPrecision(const std::vector<v1::Point>& fitted) {
  const size_t size = features_.size();
  std::vector<long double> mean(size);
  for (const v1::Point& point : fitted) {
    for (size_t i = 0; const double value : Encode(point)) mean[i++] += static_cast<long double>(value) / fitted.size();
  }
  precision_.assign(size, std::vector<long double>(2 * size));
  for (const v1::Point& point : fitted) {
    const std::vector<double> x = Encode(point);
    for (size_t i = 0; i < size; ++i) {
      precision_[i][size + i] = 1;
      for (size_t j = 0; j < size; ++j) precision_[i][j] += (x[i] - mean[i]) * (x[j] - mean[j]) / (fitted.size() - 1);
    }
  }
  for (size_t i = 0; i < size; ++i) {
    for (const long double pivot = precision_[i][i]; long double& value : precision_[i]) value /= pivot;
    for (size_t other = 0; other < size; ++other) {
      const long double factor = other == i ? 0 : precision_[other][i];
      for (size_t j = 0; j < 2 * size; ++j) precision_[other][j] -= factor * precision_[i][j];
    }
  }
  for (std::vector<long double>& row : precision_) row.erase(row.begin(), row.begin() + size);
}

double Oracle::Distance(std::vector<double> a, std::vector<double> b) const {
  a.resize(std::max(a.size(), b.size()));
  b.resize(a.size());
  if (spec_.metric().has_dot()) return -std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  if (spec_.metric().has_hamming()) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::not_equal_to());
  }
  if (spec_.metric().has_jaccard()) {
    const double both = std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::logical_and());
    const double either = std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::logical_or());
    return either == 0 ? 0 : (either - both) / either;
  }
  long double total = 0;
  if (spec_.metric().has_minkowski()) {
    const long double p = spec_.metric().minkowski().p();
    for (size_t i = 0; i < a.size(); ++i) total += std::pow(std::abs(a[i] - b[i]), p);
    return std::pow(total, 1 / p);
  }
  if (spec_.metric().has_mahalanobis()) {
    for (size_t i = 0; i < a.size(); ++i) {
      for (size_t j = 0; j < a.size(); ++j) total += (a[i] - b[i]) * precision_[i][j] * (a[j] - b[j]);
    }
    return std::sqrt(total);
  }
  if (spec_.metric().has_haversine()) {
    constexpr long double kRadians = std::numbers::pi_v<long double> / 180;
    const auto haversine = [](long double degrees) { return std::pow(std::sin(degrees * kRadians / 2), 2); };
    total = haversine(a[0] - b[0]) + std::cos(a[0] * kRadians) * std::cos(b[0] * kRadians) * haversine(a[1] - b[1]);
    return 2 * 6371.0088 * std::asin(std::sqrt(std::min(total, 1.0L)));
  }
  if (spec_.metric().has_cosine()) {
    const auto dot = [](const auto& x, const auto& y) {
      return std::inner_product(x.begin(), x.end(), y.begin(), 0.0L);
    };
    const long double lengths = std::sqrt(dot(a, a) * dot(b, b));
    return lengths == 0 ? 1 : static_cast<double>(1 - dot(a, b) / lengths);
  }
  double sum = 0;
  double squares = 0;
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const double gap = std::abs(a[i] - b[i]);
    sum += gap;
    squares += gap * gap;
    largest = std::max(largest, gap);
  }
  return spec_.metric().has_manhattan() ? sum : spec_.metric().has_chebyshev() ? largest : std::sqrt(squares);
}

double Oracle::Recall(const v1::Point& query, size_t k, const std::vector<Hit>& hits) const {
  const std::vector<double> position = Encode(query);
  std::vector<double> truth;
  truth.reserve(encoded_.size());
  for (const auto& [id, point] : encoded_) truth.push_back(Distance(position, point));
  k = std::min(k, truth.size());
  if (hits.size() != k) return -1;
  std::ranges::nth_element(truth, truth.begin() + k - 1);
  double found = 0;
  for (size_t i = 0; i < k; ++i) {
    if (!encoded_.contains(hits[i].id)) return -1;
    const double distance = Distance(position, encoded_.at(hits[i].id));
    const bool is_next =
        i == 0 || std::tie(hits[i - 1].distance, hits[i - 1].id) < std::tie(hits[i].distance, hits[i].id);
    if (!is_next || std::abs(distance - hits[i].distance) > 1e-9 * (1 + std::abs(distance))) return -1;
    found += distance <= truth[k - 1] + 1e-9 * std::abs(truth[k - 1]) ? 1 : 0;
  }
  return found / static_cast<double>(k);
}

bool Oracle::IsExact() const {
  const v1::Metric& metric = spec_.metric();
  const bool plain = spec_.scaling() == v1::SCALING_NONE && spec_.has_vector() && spec_.vector().weights().empty();
  return metric.has_hamming() || metric.has_jaccard() ||
         ((plain || spec_.has_tokens()) &&
          (metric.has_euclidean() || metric.has_manhattan() || metric.has_chebyshev() || metric.has_dot()));
}

::testing::AssertionResult Oracle::Confirms(const v1::Point& query, size_t k, const std::vector<Hit>& hits) const {
  const std::vector<double> position = Encode(query);
  std::vector<std::pair<double, const std::string*>> truth;
  truth.reserve(encoded_.size());
  for (const auto& [id, point] : encoded_) truth.emplace_back(Distance(position, point), &id);
  k = std::min(k, truth.size());
  std::partial_sort(truth.begin(), truth.begin() + k, truth.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first, *a.second) < std::tie(b.first, *b.second);
  });
  if (hits.size() != k) return ::testing::AssertionFailure() << hits.size() << " hits, not " << k;

  const bool to_the_bit = IsExact();
  for (size_t i = 0; i < k; ++i) {
    const Hit& hit = hits[i];
    const Hit right{*truth[i].second, truth[i].first};
    const auto is_close = [&](double distance) {
      return std::abs(distance - hit.distance) <= 1e-9 * (1 + std::abs(distance));
    };
    const bool is_next = i == 0 || std::tie(hits[i - 1].distance, hits[i - 1].id) < std::tie(hit.distance, hit.id);
    if (to_the_bit ? hit != right
                   : !(is_next && is_close(right.distance) && encoded_.contains(hit.id) &&
                       is_close(Distance(position, encoded_.at(hit.id))))) {
      return ::testing::AssertionFailure() << "hit " << i << " is " << hit << ", not " << right;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace knn::testing
