#include "core/index/flat.h"

#include <algorithm>

#include "core/features/archive.h"
#include "core/index/blocks.h"
#include "core/parallel/cancellation.h"

namespace knn {
namespace {

class Flat final : public Index {
 public:
  explicit Flat(const Matrix& rows)
      : axes_(rows.axes), block_count_(BlockCount(rows.size())), blocks_(ToBlocks(rows, {})) {}

  // Every probe goes over a stretch while it is in the nearest cache.
  void Propose(const Kernels& kernels, std::span<Probe> probes, uint32_t /*home*/) const override {
    const size_t stretch = std::max<size_t>((probes.size() == 1 ? kLoneStretchAxes : kStretchAxes) / axes_, 1);
    for (size_t first = 0; first < block_count_; first += stretch) {
      for (Probe& probe : probes) kernels.scan(blocks_.data(), first, std::min(first + stretch, block_count_), probe);
      StopIfCancelled(std::min(stretch, block_count_) * axes_ * probes.size());
    }
  }
  size_t tile() const override { return 16; }
  Costs costs() const override { return {.block = axes_ + 2, .node = 0}; }
  uint32_t Home(const Kernels& /*kernels*/, const Probe& /*probe*/) const override { return 0; }
  void Prefetch(uint32_t /*home*/) const override {}
  size_t bytes() const override { return BytesOf(blocks_); }

  Flat() = default;
  void Transfer(Archive& archive) override { archive(axes_, block_count_, blocks_); }

 private:
  static constexpr size_t kStretchAxes = 160;
  static constexpr size_t kLoneStretchAxes = size_t{1} << 16;

  size_t axes_;
  size_t block_count_;
  Buffer<float> blocks_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<Flat>();

}  // namespace

BuiltIndex BuildFlat(const Matrix& rows) { return {.index = std::make_unique<Flat>(rows), .order = {}}; }

}  // namespace knn
