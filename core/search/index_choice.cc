#include "core/search/index_choice.h"

#include "core/index/flat.h"
#include "core/index/kd_tree.h"
#include "core/index/metric_trees.h"

namespace knn {
namespace {

// Where a tree prunes nothing its boxes add about a tenth to a scan, so it is tried well past where it usually helps.
constexpr size_t kMostTreeAxes = 64;

}  // namespace

v1::Index ChooseIndex(const Space& space) {
  v1::Index index = space.schema().spec().index();
  if (!index.has_auto_()) return index;
  if (space.axis_count() <= kMostTreeAxes) {
    index.mutable_kd_tree();
  } else {
    index.mutable_flat();
  }
  return index;
}

BuiltIndex BuildIndex(const Space& space, const Matrix& rows) {
  switch (ChooseIndex(space).kind_case()) {
    case v1::Index::kKdTree:
      return BuildKdTree(rows);
    case v1::Index::kBallTree:
      return BuildBallTree(rows, space.metric().ruler);
    case v1::Index::kVpTree:
      return BuildVpTree(rows, space.metric().ruler);
    default:
      return BuildFlat(rows);
  }
}

}  // namespace knn
