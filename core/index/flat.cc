#include "core/index/flat.h"

#include "core/index/blocks.h"

namespace knn {
namespace {

class Flat final : public Index {
 public:
  explicit Flat(const Matrix& rows) : block_count_(BlockCount(rows.size())), blocks_(ToBlocks(rows, {})) {}

  void Propose(const Kernels& kernels, Probe& probe, uint32_t /*home*/) const override {
    kernels.scan(blocks_.data(), 0, block_count_, probe);
  }
  uint32_t Home(const Kernels& /*kernels*/, const Probe& /*probe*/) const override { return 0; }
  void Prefetch(uint32_t /*home*/) const override {}
  size_t bytes() const override { return BytesOf(blocks_); }

 private:
  size_t block_count_;
  Buffer<float> blocks_;
};

}  // namespace

BuiltIndex BuildFlat(const Matrix& rows) { return {.index = std::make_unique<Flat>(rows), .order = {}}; }

}  // namespace knn
