// nanoflann, compiled for this processor and, when DIMENSIONS is defined, for the data's dimensions.
#include <memory>
#include <nanoflann.hpp>
#include <variant>

#include "tests/bench/driver.h"

#ifndef DIMENSIONS
#define DIMENSIONS (-1)
#endif

namespace knn::bench {
namespace {

struct Cloud {
  size_t kdtree_get_point_count() const { return count; }
  float kdtree_get_pt(size_t row, size_t axis) const {
    return values[row * (DIMENSIONS > 0 ? DIMENSIONS : width) + axis];
  }
  template <typename Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }

  const float* values;
  size_t count;
  size_t width;
};

template <typename Distance>
using Tree = nanoflann::KDTreeSingleIndexAdaptor<Distance, Cloud, DIMENSIONS, uint32_t>;
using SimpleTree = Tree<nanoflann::L2_Simple_Adaptor<float, Cloud>>;
using UnrolledTree = Tree<nanoflann::L2_Adaptor<float, Cloud>>;

class Nanoflann {
 public:
  explicit Nanoflann(const Problem& problem)
      : problem_(problem), cloud_{problem.points.data(), problem.point_count(), problem.dimensions} {}

  double Build(size_t leaf_size, size_t unrolled) {
    const nanoflann::KDTreeSingleIndexAdaptorParams params(leaf_size, nanoflann::KDTreeSingleIndexAdaptorFlags::None,
                                                           problem_.threads);
    tree_ = {};
    return Seconds([&] {
      if (unrolled != 0) {
        tree_ = std::make_unique<UnrolledTree>(cloud_.width, cloud_, params);
      } else {
        tree_ = std::make_unique<SimpleTree>(cloud_.width, cloud_, params);
      }
    });
  }

  double Query(size_t k, size_t count) {
    rows_.resize(count * k);
    distances_.resize(count * k);
    const auto search = [&](const auto& tree) {
#pragma omp parallel for num_threads(problem_.threads) schedule(dynamic, 64)
      for (size_t i = 0; i < count; ++i) {
        tree->knnSearch(&problem_.queries[i * cloud_.width], k, &rows_[i * k], &distances_[i * k]);
      }
    };
    return Seconds([&] { std::visit(search, tree_); });
  }

  std::vector<uint32_t> Rows() const { return rows_; }

 private:
  const Problem& problem_;
  Cloud cloud_;
  std::variant<std::unique_ptr<SimpleTree>, std::unique_ptr<UnrolledTree>> tree_;
  std::vector<uint32_t> rows_;
  std::vector<float> distances_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Nanoflann>(argc, argv); }
