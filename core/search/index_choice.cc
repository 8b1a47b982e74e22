#include "core/search/index_choice.h"

#include "core/index/flat.h"
#include "core/index/kd_tree.h"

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

BuiltIndex BuildIndex(const v1::Index& index, const Matrix& rows) {
  return index.has_kd_tree() ? BuildKdTree(rows) : BuildFlat(rows);
}

}  // namespace knn
