// Which index a segment gets.
#pragma once

#include <optional>
#include <string>

#include "core/search/finder.h"
#include "knn/v1/index_report.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn {

struct IndexChoice {
  void Transfer(auto& archive) { archive(index, reason, recall, lsh, graph); }

  v1::Index::KindCase index = v1::Index::kFlat;
  std::string reason;                           // Why it is not the spec's.
  std::optional<double> recall = std::nullopt;  // As measured, if it is approximate.
  std::optional<v1::LshReport> lsh = std::nullopt;
  std::optional<v1::GraphReport> graph = std::nullopt;
};

// Builds the spec's index. Under auto, that is the one that does the least work on a sample of the rows as queries.
// There is at least one row, they are in id order, and their space must outlive the finder. A graph extends
// `earlier`, if that is given and still suits the rows.
BuiltFinder BuildFinder(const Embedding& rows, const KeyedGraph* earlier, IndexChoice& choice);

}  // namespace knn
