// What every index does, and how one is made.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/data/buffer.h"
#include "core/features/archivable.h"
#include "core/metric/kernels.h"
#include "core/metric/probe.h"

namespace knn {

// An index of up to this size stays in cache, where prefetching and sorting queries cost more than they save.
inline constexpr size_t kCachedBytes = size_t{4} << 20;

// Proposes the rows of one segment that may be near a query. It sees only their compact copy, and never ranks them.
// Immutable and thread-safe.
class Index : public Archivable {
 public:
  static constexpr uint32_t kNoHome = UINT32_MAX;

  // The steps of scoring a block of rows and a block of bounds. A step is about as long as scoring one axis.
  struct Costs {
    size_t block;
    size_t node;
  };

  // Scans, for each of up to tile() probes, every block that may hold a row within its limit. It is quicker given the
  // first one's home.
  virtual void Propose(const Kernels& kernels, std::span<Probe> probes, uint32_t home) const = 0;

  // The number of queries that gain by going together.
  virtual size_t tile() const = 0;

  // The block where a query's search starts, to order a batch by: queries with close homes read the same memory.
  virtual uint32_t Home(const Kernels& kernels, const Probe& probe) const = 0;

  // Starts loading what a query with this home reads first.
  virtual void Prefetch(uint32_t home) const = 0;

  virtual Costs costs() const = 0;
  virtual size_t bytes() const = 0;
};

// Rows of `axes` values, one after another.
struct Matrix {
  size_t size() const { return values.size() / axes; }
  const float* row(size_t i) const { return &values[i * axes]; }
  void Transfer(auto& archive) { archive(axes, values); }

  size_t axes;
  Buffer<float> values;
};

struct BuiltIndex {
  std::unique_ptr<const Index> index;
  // The index's row i is row order[i] of its input. Empty if it kept the order.
  Buffer<uint32_t> order;
};

}  // namespace knn
