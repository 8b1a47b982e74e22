#include "core/metric/metric.h"

#include "absl/strings/str_replace.h"

namespace knn {

MetricTraits TraitsOf(const v1::Metric& metric) {
  switch (metric.kind_case()) {
    case v1::Metric::kManhattan:
      return {.ruler = {Norm::kL1}};
    case v1::Metric::kChebyshev:
      return {.ruler = {Norm::kMax}};
    case v1::Metric::kMinkowski: {
      const double p = metric.minkowski().p();
      return {.ruler = {p == 1 ? Norm::kL1 : p == 2 ? Norm::kL2 : std::isinf(p) ? Norm::kMax : Norm::kLp, p}};
    }
    case v1::Metric::kCosine:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kUnit};
    case v1::Metric::kMahalanobis:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kWhitened};
    case v1::Metric::kHaversine:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kSphere};
    case v1::Metric::kDot:
      return {.ruler = {Norm::kDot}};
    case v1::Metric::kHamming:
      return {.ruler = {Norm::kHamming}};
    case v1::Metric::kJaccard:
      return {.ruler = {Norm::kJaccard}};
    case v1::Metric::kEuclidean:
    case v1::Metric::KIND_NOT_SET:
      break;
  }
  return {.ruler = {Norm::kL2}};
}

std::vector<v1::Metric::KindCase> MetricsFor(FeatureKind kind) {
  using enum v1::Metric::KindCase;
  switch (kind) {
    case v1::CollectionSpec::kTable:
      return {kEuclidean, kManhattan,   kChebyshev, kMinkowski, kCosine,
              kDot,       kMahalanobis, kHaversine, kHamming,   kJaccard};
    case v1::CollectionSpec::kBits:
      return {kHamming, kJaccard};
    case v1::CollectionSpec::kText:
      return {kHamming};
    case v1::CollectionSpec::kSparse:
      return {kCosine, kDot, kEuclidean, kJaccard};
    case v1::CollectionSpec::kTokens:
      return {kJaccard, kCosine, kDot, kEuclidean};
    default:
      return {kEuclidean, kManhattan, kChebyshev, kMinkowski, kCosine, kDot, kMahalanobis};
  }
}

std::vector<v1::Index::KindCase> IndexesFor(const v1::CollectionSpec& spec) {
  using enum v1::Index::KindCase;
  const Norm norm = TraitsOf(spec.metric()).ruler.norm;
  if (norm == Norm::kDot)
    return spec.has_sparse() || spec.has_tokens() ? std::vector{kFlat} : std::vector{kFlat, kGraph};
  // A tree's bounds need the triangle inequality and dense centres, and a box needs gaps along axes.
  if (spec.has_sparse() || spec.has_tokens()) return {kFlat, kLsh};
  if (IsCount(norm)) return {kFlat, kBallTree, kVpTree, kLsh};
  if (norm == Norm::kL1 || norm == Norm::kL2) return {kFlat, kKdTree, kBallTree, kVpTree, kLsh, kGraph};
  return {kFlat, kKdTree, kBallTree, kVpTree};
}

bool HashesHaveNeighbors(const v1::CollectionSpec& spec) {
  return spec.metric().has_hamming() ? spec.has_bits() : !spec.metric().has_jaccard();
}

std::string NameOf(v1::Metric::KindCase metric) { return v1::Metric::descriptor()->FindFieldByNumber(metric)->name(); }

std::string NameOf(v1::Index::KindCase index) {
  return absl::StrReplaceAll(v1::Index::descriptor()->FindFieldByNumber(index)->name(), {{"_", "-"}});
}

}  // namespace knn
