// Predictions under many values of k and weightings, from one list of neighbours for each query.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/learn/voters.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

// Its settings are numbered by weighting, and within each by k.
struct VoteGrid {
  size_t size() const { return ks.size() * weightings.size(); }

  std::vector<uint32_t> ks;  // Ascending.
  std::vector<v1::Weighting> weightings;
  v1::TieBreak tie_break = v1::TIE_BREAK_UNSPECIFIED;
};

// Some values of k in order, each once. Refuses 0, one beyond the limit, and more than `most` of them.
absl::StatusOr<std::vector<uint32_t>> ReadKs(const google::protobuf::RepeatedField<uint32_t>& asked, size_t most);

// What Classify, or Regress by the mean, would answer under each setting of a grid. Immutable.
class Predictions {
 public:
  // The lists are those of the grid's largest k. Voters that were chosen for their targets regress, and others
  // classify.
  Predictions(const Voters& voters, const NeighborLists& lists, const VoteGrid& grid);

  // Examples::kNone where the query abstains.
  uint32_t class_of(size_t setting, size_t query) const { return classes_[setting * queries_ + query]; }
  // NaN where it abstains.
  std::span<const double> targets(size_t setting, size_t query) const {
    return {values_.data() + (setting * queries_ + query) * targets_, targets_};
  }

 private:
  size_t queries_;
  size_t targets_;
  Buffer<uint32_t> classes_;
  Buffer<double> values_;
};

}  // namespace knn
