// The metric table: what the rest of the system needs to know about each metric.
#pragma once

#include <string>
#include <vector>

#include "core/data/schema.h"
#include "core/metric/norm.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// What comes in front of the norm.
enum class Mapping {
  kNone,
  kUnit,      // Rows become unit vectors, and the distance is half their squared length apart.
  kWhitened,  // Gaps are multiplied by a matrix that undoes a covariance.
  kSphere,    // Places become points of the unit sphere, and the distance is the arc over their chord.
};

// Each metric is a ruler behind a mapping, and its distance grows with that ruler's length.
struct MetricTraits {
  Ruler ruler;
  Mapping mapping = Mapping::kNone;
};

MetricTraits TraitsOf(const v1::Metric& metric);

// The metrics of a kind of features, the default first.
std::vector<v1::Metric::KindCase> MetricsFor(FeatureKind kind);

// The indexes that suit the spec's features and metric: `flat`, any trees, and then any that are approximate.
std::vector<v1::Index::KindCase> IndexesFor(const v1::CollectionSpec& spec);

inline bool IsApproximate(v1::Index::KindCase index) { return index == v1::Index::kLsh || index == v1::Index::kGraph; }

// Whether a hash of LSH has a second choice, for more probes to try.
bool HashesHaveNeighbors(const v1::CollectionSpec& spec);

// The name that users know a metric or an index by, such as "kd-tree".
std::string NameOf(v1::Metric::KindCase metric);
std::string NameOf(v1::Index::KindCase index);

}  // namespace knn
