#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/data/sparse_rows.h"

namespace knn {

// Sparse rows turned around: for each index or token, the rows that have it. Immutable.
class Postings {
 public:
  struct Posting {
    uint32_t row;
    float weight;
  };

  struct List {
    std::span<const Posting> postings;  // By row.
    // No weight is outside these, and nor is 0.
    float lowest;
    float highest;
  };

  Postings(const SparseRows& rows, absl::FunctionRef<float(size_t row, size_t entry)> weight_of);

  // The list for an entry of any rows of the same kind, if some row has that entry.
  std::optional<List> Find(const SparseRows& rows, size_t entry) const;

  size_t bytes() const;

  Postings() = default;
  void Transfer(auto& archive) { archive(by_index_, by_token_, terms_, postings_); }

 private:
  struct Term {
    size_t end = 0;  // Of its postings.
    float lowest = 0;
    float highest = 0;
  };

  // One of these numbers the terms.
  absl::flat_hash_map<uint32_t, uint32_t> by_index_;
  absl::flat_hash_map<std::string, uint32_t> by_token_;
  Buffer<Term> terms_;
  Buffer<Posting> postings_;
};

}  // namespace knn
