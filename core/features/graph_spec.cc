#include "core/features/graph_spec.h"

#include "core/features/recall.h"
#include "knn/v1/limits.h"

namespace knn {

absl::Status ResolveGraph(v1::Index::Graph& graph) {
  if (graph.degree() == 0) graph.set_degree(32);
  if (graph.build_width() == 0) graph.set_build_width(128);
  if (graph.degree() < limits::kGraphLeastDegree || graph.degree() > limits::kGraphDegree) {
    return Invalid("degree is {}; expected {} to {}", graph.degree(), limits::kGraphLeastDegree, limits::kGraphDegree);
  }
  KNN_RETURN_IF_ERROR(CheckCount("build_width", graph.build_width(), limits::kGraphBuildWidth));
  KNN_RETURN_IF_ERROR(CheckCount("search_width", graph.search_width(), limits::kGraphSearchWidth));
  return ResolveRecall(graph, "search_width", graph.search_width());
}

}  // namespace knn
