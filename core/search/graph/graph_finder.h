#pragma once

#include <optional>

#include "core/search/finder.h"
#include "core/search/graph/walker.h"
#include "core/search/graph/widths.h"
#include "core/search/landmarks.h"

namespace knn {

// Walks a graph as widely as each pass's k and recall call for. Where that would be more work than looking up all the
// wanted rows, or no width is known to be enough, it scans them and is exact.
class GraphFinder final : public Finder {
 public:
  // `error_share` is as in Exam.
  GraphFinder(Graph graph, Copies copies, Landmarks landmarks, Widths widths, float error_share,
              v1::Index::Graph settings);

  void Propose(const Pass& pass, Workspace& workspace) const override;
  bool is_exact() const override { return false; }
  size_t tile() const override { return 32; }
  uint32_t Home(const Query& query, Workspace& /*workspace*/) const override { return landmarks_.Nearest(query); }
  const KeyedGraph* graph() const override { return &graph_.keyed; }
  size_t bytes() const override { return graph_.bytes() + copies_.bytes() + landmarks_.bytes(); }

  const Graph& whole() const { return graph_; }
  // The width of a walk for k among a share of the rows, or nothing if they are scanned.
  std::optional<size_t> WidthFor(size_t k, std::optional<double> recall, double wanted_share) const;

  GraphFinder() = default;
  void Transfer(Archive& archive) override;

 private:
  // Whether the widths hold for a walk. They say nothing of one whose wanted nodes are farther off than the exam's
  // were, or lie behind a crowd of others, as the way there may not be the way to the nearest.
  bool IsTypical(const Arrival& arrival, double wanted_share) const;

  Graph graph_;
  Copies copies_;
  Landmarks landmarks_;
  Widths widths_;
  float error_share_;
  v1::Index::Graph settings_;
};

}  // namespace knn
