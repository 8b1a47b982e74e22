#include "core/search/lsh/hasher.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "core/features/archive.h"
#include "core/features/frame.h"
#include "core/index/blocks.h"
#include "core/metric/code_kernels.h"
#include "core/metric/sparse_reference.h"

namespace knn {
namespace {

using Random = std::mt19937_64;

// Every bit of the result depends on every bit given.
uint64_t Mix(uint64_t bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15 + 1;
  return bits ^ bits >> 32;
}

// Turns a row's projections into hashes: their signs, or the cells of randomly shifted grids.
class Cutter {
 public:
  Cutter(const Family& family, size_t count, Random& random) : shifts_(family.has_width() ? count : 0), count_(count) {
    for (double& shift : shifts_) shift = std::uniform_real_distribution<double>()(random);
  }

  void Cut(const float* projections, double per_width, Hash* out) const {
    for (size_t i = 0; shifts_.empty() && i < count_; ++i) {
      const uint32_t sign = projections[i] < 0 ? 1 : 0;
      out[i] = {.value = sign, .other = 1 - sign, .margin = std::abs(projections[i])};
    }
    for (size_t i = 0; i < shifts_.size(); ++i) {
      // Places are made positive, so that conversion rounds down. An overflow's NaN goes to an end too.
      const double place = std::min(0x1p30, std::max(-0x1p30, projections[i] * per_width)) + shifts_[i] + 0x1p31;
      const auto cell = static_cast<uint32_t>(place);
      const auto inside = static_cast<float>(place - cell);
      out[i] = {.value = cell, .other = inside < 0.5F ? cell - 1 : cell + 1, .margin = std::min(inside, 1 - inside)};
    }
  }

  Cutter() = default;
  void Transfer(auto& archive) { archive(shifts_, count_); }

 private:
  std::vector<double> shifts_;
  size_t count_;
};

class DenseProjector final : public Hasher {
 public:
  DenseProjector(const Family& family, const Embedding& rows, size_t count, Random& random)
      : frame_(rows),
        family_(family),
        count_(count),
        cutter_(family, count, random),
        blocks_(BlockCount(count) * kBlockRows * frame_.axes()) {
    std::normal_distribution<float> normal;
    std::cauchy_distribution<float> cauchy;
    for (float& value : blocks_) value = family.kind() == Family::Kind::kCauchy ? cauchy(random) : normal(random);
  }

  void Apply(std::span<const Query> rows, Hash* out) const override {
    const size_t axes = frame_.axes();
    const size_t width = BlockCount(count_) * kBlockRows;
    Buffer<float> values(rows.size() * axes);
    for (size_t i = 0; i < rows.size(); ++i) {
      // An angle is about the origin, so its rows are not centred.
      if (family_.has_width()) {
        frame_.Compact(rows[i], &values[i * axes]);
      } else {
        std::ranges::copy(rows[i].position, &values[i * axes]);
      }
    }
    Buffer<float> projections(rows.size() * width);
    CodeKernelsFor(Norm::kL2).multiply(blocks_.data(), BlockCount(count_), axes, values.data(), axes, rows.size(),
                                       projections.data());
    for (size_t i = 0; i < rows.size(); ++i) {
      cutter_.Cut(&projections[i * width], 1 / (family_.unit() * frame_.per_unit()), out + i * count_);
    }
  }

  size_t bytes() const override { return BytesOf(blocks_); }

  DenseProjector() = default;
  void Transfer(Archive& archive) override { archive(frame_, family_, count_, cutter_, blocks_); }

 private:
  Frame frame_;
  Family family_;
  size_t count_;
  Cutter cutter_;
  Buffer<float> blocks_;
};

// For any of countless members, a standard normal value for each hash: the sum of two runs of a pool, which the member
// picks. So nothing is kept for a member, and the loop over the hashes vectorizes.
class NormalPool {
 public:
  NormalPool(size_t count, Random& random) : salt_(random()), pool_(kRuns + count) {
    std::normal_distribution<float> normal(0, std::sqrt(0.5F));
    for (float& value : pool_) value = normal(random);
  }

  // Sets each total to `combine(total, value)`.
  template <typename Combine>
  void Fold(uint64_t member, std::span<float> totals, Combine combine) const {
    const uint64_t bits = Mix(member ^ salt_);
    const float* __restrict const a = &pool_[bits % (kRuns / 2)];
    const float* __restrict const b = &pool_[kRuns / 2 + (bits >> 32) % (kRuns / 2)];
    for (size_t i = 0; i < totals.size(); ++i) totals[i] = combine(totals[i], a[i] + b[i]);
  }

  size_t bytes() const { return BytesOf(pool_); }

  NormalPool() = default;
  void Transfer(auto& archive) { archive(salt_, pool_); }

 private:
  static constexpr size_t kRuns = size_t{1} << 16;

  uint64_t salt_;
  Buffer<float> pool_;
};

class SparseProjector final : public Hasher {
 public:
  SparseProjector(const Family& family, size_t count, Random& random)
      : width_(family.unit()), count_(count), cutter_(family, count, random), pool_(count, random) {}

  void Apply(std::span<const Query> rows, Hash* out) const override {
    std::vector<float> projections;
    for (const Query& row : rows) {
      const SparseRows& sparse = row.rows->sparse;
      // Taken as a unit vector, a row neither overflows nor underflows.
      const double length = std::sqrt(SquaresOf(sparse, row.row));
      projections.assign(count_, 0);
      for (size_t entry = sparse.begin(row.row); entry < sparse.end(row.row); ++entry) {
        const auto weight = static_cast<float>(sparse.value(entry) / length);
        pool_.Fold(sparse.HashOf(entry), projections,
                   [weight](float total, float value) { return total + weight * value; });
      }
      cutter_.Cut(projections.data(), length / width_, out);
      out += count_;
    }
  }

  size_t bytes() const override { return pool_.bytes(); }

  SparseProjector() = default;
  void Transfer(Archive& archive) override { archive(width_, count_, cutter_, pool_); }

 private:
  double width_;
  size_t count_;
  Cutter cutter_;
  NormalPool pool_;
};

bool HasBit(const Query& row, size_t bit) { return (row.rows->strings[row.row][bit / 8] & MaskOfBit(bit)) != 0; }

class MinHasher final : public Hasher {
 public:
  MinHasher(const Space& space, size_t count, Random& random) : space_(&space), count_(count), pool_(count, random) {}

  void Apply(std::span<const Query> rows, Hash* out) const override {
    std::vector<float> least;
    const auto add = [&](uint64_t member) {
      pool_.Fold(member, least, [](float a, float b) { return std::min(a, b); });
    };
    for (const Query& row : rows) {
      least.assign(count_, std::numeric_limits<float>::infinity());
      if (const SparseRows& sparse = row.rows->sparse; space_->schema().is_sparse()) {
        for (size_t entry = sparse.begin(row.row); entry < sparse.end(row.row); ++entry) add(sparse.HashOf(entry));
      }
      for (size_t bit = 0; bit < space_->schema().length(); ++bit) {
        if (HasBit(row, bit)) add(bit);
      }
      for (size_t axis = 0; space_->has_positions() && axis < row.position.size(); ++axis) {
        if (row.position[axis] != 0) add(axis);
      }
      for (const float value : least) *out++ = {.value = std::bit_cast<uint32_t>(value)};
    }
  }

  size_t bytes() const override { return pool_.bytes(); }

  MinHasher() = default;
  void Transfer(Archive& archive) override { archive(space_, count_, pool_); }

 private:
  const Space* space_;
  size_t count_;
  NormalPool pool_;
};

class Sampler final : public Hasher {
 public:
  Sampler(const Family& family, size_t count, Random& random) : are_bits_(family.has_neighbors()), positions_(count) {
    for (uint32_t& position : positions_) position = random() % static_cast<uint64_t>(family.unit());
  }

  void Apply(std::span<const Query> rows, Hash* out) const override {
    for (const Query& row : rows) {
      for (const uint32_t position : positions_) {
        // Adding 0 turns -0 into 0.
        const auto value =
            static_cast<uint32_t>(are_bits_ ? static_cast<uint64_t>(HasBit(row, position))
                                            : Mix(std::bit_cast<uint64_t>(row.position[position] + 0.0)));
        *out++ = {.value = value, .other = value ^ 1};
      }
    }
  }

  size_t bytes() const override { return BytesOf(positions_); }

  Sampler() = default;
  void Transfer(Archive& archive) override { archive(are_bits_, positions_); }

 private:
  bool are_bits_;
  std::vector<uint32_t> positions_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<DenseProjector>() && Archive::Enroll<SparseProjector>() &&
                                          Archive::Enroll<MinHasher>() && Archive::Enroll<Sampler>();

}  // namespace

std::unique_ptr<const Hasher> Hasher::Draw(const Family& family, const Embedding& rows, size_t count, uint64_t seed) {
  Random random(seed);
  if (family.kind() == Family::Kind::kBitSampling) return std::make_unique<Sampler>(family, count, random);
  if (family.kind() == Family::Kind::kMinHash) return std::make_unique<MinHasher>(rows.space(), count, random);
  if (rows.space().schema().is_sparse()) return std::make_unique<SparseProjector>(family, count, random);
  return std::make_unique<DenseProjector>(family, rows, count, random);
}

double Hasher::WorkOf(const Family& family, const Embedding& rows) {
  constexpr double kKeying = 12;
  if (family.kind() == Family::Kind::kBitSampling) return kKeying;
  const auto axes = static_cast<double>(rows.space().axis_count() + rows.space().schema().length());
  const double entries = static_cast<double>(rows.rows().sparse.entry_count()) / static_cast<double>(rows.size());
  return kKeying + entries / 2 + axes / (family.kind() == Family::Kind::kMinHash ? 8 : 24);
}

}  // namespace knn
