// A brute-force search that shares no code with the engine.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::testing {

struct Hit {
  bool operator==(const Hit&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Hit& hit) { return out << hit.id << " at " << hit.distance; }

  std::string id;
  double distance;
};

// A textbook pipeline: impute, scale, one-hot encode, weigh, measure everything, sort.
class Oracle {
 public:
  // Under haversine the latitude is the first column, and under mahalanobis the covariance is fitted and not singular.
  // The spec names its metric, its scaling and its column types. The transform is fitted on `fitted`.
  Oracle(v1::CollectionSpec spec, const std::vector<v1::Point>& fitted, const std::vector<v1::Point>& points);
  Oracle(const v1::CollectionSpec& spec, const std::vector<v1::Point>& points) : Oracle(spec, points, points) {}

  // Whether these are the query's k nearest. Counts, and unscaled vectors under a norm or dot, must match to the bit,
  // ties included. A transform may round differently, so there the distances need only be close.
  ::testing::AssertionResult Confirms(const v1::Point& query, size_t k, const std::vector<Hit>& hits) const;

  // The share of the query's k nearest that the hits hold, where a hit no farther than the k-th counts. Below 0 unless
  // they are min(k, points) distinct points, in order and at their true distances.
  double Recall(const v1::Point& query, size_t k, const std::vector<Hit>& hits) const;

 private:
  struct Feature {
    bool is_empty = true;
    double median = 0;
    double center = 0;
    double width = 1;
    std::vector<std::string> categories;
  };

  bool IsNominal(size_t feature) const;
  // NaN if it is missing.
  double Number(const v1::Point& point, size_t feature) const;
  std::string Category(const v1::Point& point, size_t feature) const;
  void FitNumbers(std::vector<double> values, size_t rows, Feature& feature) const;
  std::vector<double> Encode(const v1::Point& point) const;
  // Bits, characters, or a value for every index or token seen so far.
  std::vector<double> EncodeAsGiven(const v1::Point& point) const;
  void FitPrecision(const std::vector<v1::Point>& fitted);
  double Distance(std::vector<double> a, std::vector<double> b) const;
  bool IsExact() const;

  v1::CollectionSpec spec_;
  std::vector<Feature> features_;
  std::vector<std::vector<long double>> precision_;  // The inverse of the covariance.
  mutable std::map<std::string, size_t> vocabulary_;
  std::map<std::string, std::vector<double>> encoded_;
};

}  // namespace knn::testing
