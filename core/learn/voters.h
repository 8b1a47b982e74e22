#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/learn/examples.h"
#include "core/learn/job.h"
#include "core/search/search.h"

namespace knn {

// The schema with an exact index and, where they are given, another metric and scaling.
absl::StatusOr<std::shared_ptr<const Schema>> ExactSchema(const Schema& schema, const v1::Metric& metric = {},
                                                          v1::Scaling scaling = v1::SCALING_UNSPECIFIED);
// The same space, with an exact index.
std::shared_ptr<const Space> ExactSpace(const Space& space);

// The k that a request asks for, or `usual` for 0. Refuses one beyond the limit.
absl::StatusOr<uint32_t> ChooseK(uint32_t asked, uint32_t usual);

// Some examples, indexed for exact search. The examples must outlive them. Immutable.
class Voters {
 public:
  // Who is left out of an example's neighbours.
  enum class Without { kNobody, kItself, kItselfAndOffspring };
  using Visit = absl::FunctionRef<absl::Status(std::span<const uint32_t> asked, const NeighborLists& lists)>;

  // All of them, in their collection's space. Its own index serves if it can.
  explicit Voters(const Examples& examples);
  // Those `chosen`, ascending, in a space with an exact index, for about `queries` queries.
  Voters(const Examples& examples, std::span<const uint32_t> chosen, std::shared_ptr<const Space> space,
         size_t queries);

  const Examples& examples() const { return examples_; }
  // What the neighbours refer to.
  const Snapshot& snapshot() const { return snapshot_; }
  uint32_t ExampleOf(const Neighbor& neighbor) const { return numbers_[neighbor.ref.source][neighbor.ref.row]; }

  absl::StatusOr<NeighborLists> Find(const Rows& queries, size_t k, const Job& job) const;
  // How many queries to ask at once, if `width` values are held for each.
  size_t BatchSize(size_t width) const;
  // Finds the k nearest to each of some examples, a batch at a time. `visit` holds `width` values for each.
  absl::Status ForEachBatch(std::span<const uint32_t> asked, size_t k, Without without, size_t width, const Job& job,
                            Visit visit) const;

 private:
  void Index(std::span<const uint32_t> chosen, std::shared_ptr<const Space> space, size_t queries);

  const Examples& examples_;
  Snapshot snapshot_;
  std::vector<std::vector<uint32_t>> numbers_;  // The example in each row of each segment.
};

}  // namespace knn
