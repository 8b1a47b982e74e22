// The theory of each hash family: how likely two rows at some length are to collide.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/features/space.h"

namespace knn {

class Family {
 public:
  enum class Kind { kSimHash, kGaussian, kCauchy, kBitSampling, kMinHash };

  // The chances that a row's hash is the query's, and that it is the query's second choice.
  struct Odds {
    double same;
    double other;
  };

  // The space's metric must suit LSH. `width` is a length, and counts only if has_width().
  Family(const Space& space, double width);
  Family() = default;

  Kind kind() const { return kind_; }
  const char* name() const;
  bool has_width() const { return kind_ == Kind::kGaussian || kind_ == Kind::kCauchy; }
  // Whether a hash has a second choice, which is what more probes of one table try.
  bool has_neighbors() const { return has_neighbors_; }
  // What lengths are measured in below: the width, the number of positions to sample, or 1.
  double unit() const { return unit_; }

  // p, for rows that are `units` apart.
  double Collision(double units) const;
  // A hash's margin is how far the query is from its second choice. This share of the hashes have a smaller one.
  double MarginAt(double share) const;
  Odds OddsAt(double margin, double units) const;

 private:
  Kind kind_;
  bool has_neighbors_;
  double unit_ = 1;
};

// The buckets to probe in each table, the likeliest first, and what they are worth. Immutable.
//
// A gain is -log of the chance of missing a row, so the gains of tables add up.
class ProbePlan {
 public:
  static constexpr size_t kNever = SIZE_MAX;

  ProbePlan(const Family& family, size_t hashes);

  // Bit i of a probe says to take the second choice of the hash with the i-th smallest margin. The first probe is 0.
  std::span<const uint64_t> probes() const { return probes_; }

  // The gain from `lookups` buckets, taking the first probe of every table, then the second of each, and so on.
  double Gain(size_t lookups, size_t tables, double units) const;
  // The fewest lookups that reach a gain.
  size_t LookupsFor(double gain, size_t tables, double units) const;

  ProbePlan() = default;
  void Transfer(auto& archive) { archive(probes_, gains_); }

 private:
  // The gains of one table after 0, 1, 2... probes.
  class Gains;

  std::vector<uint64_t> probes_;
  std::vector<float> gains_;  // Those, for each length of a grid.
};

}  // namespace knn
