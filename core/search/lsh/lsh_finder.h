#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/index/hash_table.h"
#include "core/search/finder.h"
#include "core/search/landmarks.h"
#include "core/search/lsh/hasher.h"
#include "core/search/screen.h"

namespace knn {

struct LshShape {
  Family family;
  size_t hashes;
  size_t tables;
};

// Hash tables, each keyed by several hashes.
//
// A query probes until a row as far as its k-th so far would have been found with the chance that it asks for. Nearer
// rows are likelier still, so that holds for any k, filter or radius. A query that the tables cannot serve so, or that
// would see much of the segment anyway, gets an exact scan.
class LshFinder final : public Finder {
 public:
  // What the gain that a recall stands for is multiplied by, at each of kCalibratedKs. None is below 1.
  static constexpr std::array<size_t, 3> kCalibratedKs = {1, 10, 100};
  using Factors = std::array<double, kCalibratedKs.size()>;

  // The work of looking one bucket up, and of each row in it.
  static constexpr uint64_t kLookupWork = 60;
  static constexpr uint64_t kEntryWork = 4;

  // There are at least two rows, and their space must outlive the finder. `exact` has them in the same order.
  LshFinder(const Embedding& rows, const v1::Index::Lsh& settings, const LshShape& shape,
            std::unique_ptr<const Screen> screen, std::unique_ptr<const Finder> exact);

  // Only before the finder is shared.
  void set_factors(const Factors& factors) { factors_ = factors; }

  void Propose(const Pass& pass, Workspace& workspace) const override;
  bool is_exact() const override { return false; }
  size_t tile() const override { return 32; }
  uint32_t Home(const Query& query, Workspace& /*workspace*/) const override { return landmarks_.Nearest(query); }
  size_t bytes() const override { return table_bytes() + screen_->bytes() + exact_->bytes() + landmarks_.bytes(); }

  std::span<const HashTable> tables() const { return tables_; }
  size_t table_bytes() const;

  // Whether a query among so many wanted rows is not worth hashing.
  static bool IsScanned(size_t k, size_t wanted, size_t rows) { return wanted <= std::max(4 * k, rows / 50); }

  LshFinder() = default;
  void Transfer(Archive& archive) override;

 private:
  class Prober;

  uint64_t SumOf(size_t table, const Hash* hashes) const;
  static uint32_t KeyOf(uint64_t sum) { return (sum ^ sum >> 29) * 0x9E3779B97F4A7C15 >> 32; }
  // 0 if the probes are fixed.
  double GainFor(const Pass& pass) const;

  v1::Index::Lsh settings_;
  LshShape shape_;
  ProbePlan plan_;
  std::unique_ptr<const Hasher> hasher_;
  uint64_t hashing_work_;
  // A key is made from the sum of its hashes, each times its own of these, so a probe changes it by a difference.
  std::vector<uint64_t> multipliers_;
  std::vector<HashTable> tables_;
  std::unique_ptr<const Screen> screen_;
  std::unique_ptr<const Finder> exact_;
  Landmarks landmarks_;
  Factors factors_ = {1, 1, 1};
};

}  // namespace knn
