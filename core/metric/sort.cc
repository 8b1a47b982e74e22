#include "core/metric/sort.h"

#include <hwy/contrib/sort/vqsort.h>

namespace knn {
namespace {

const hwy::Sorter& ThreadSorter() {
  thread_local const hwy::Sorter sorter;
  return sorter;
}

}  // namespace

void Sort(std::span<uint64_t> values) { ThreadSorter()(values.data(), values.size(), hwy::SortAscending()); }

void Sort(std::span<double> values) { ThreadSorter()(values.data(), values.size(), hwy::SortAscending()); }

}  // namespace knn
