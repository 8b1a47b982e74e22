#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/points.h"
#include "core/features/space.h"
#include "core/metric/long_rows.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

// One row of some queries, with its position if the space has positions.
struct Query {
  const Rows* rows;
  size_t row;
  std::span<const double> position;
};

// Some rows seen in a space: their positions and true distances, worked out from the raw values on demand. Only
// projected positions, which cost far more than a distance, are worked out at once and kept. Thread-safe.
class Embedding {
 public:
  // Both must outlive the embedding.
  Embedding(const Space& space, const Rows& rows);

  const Space& space() const { return space_; }
  const Rows& rows() const { return rows_; }
  size_t size() const { return rows_.size; }
  size_t bytes() const { return BytesOf(projected_); }

  // Writes the imputed, one-hot values of a vector or a table row: space().input_count() of them.
  void Encode(size_t row, std::span<double> inputs) const;

  // Each writes a row's position, of space().axis_count() values. A zero vector under cosine must be equally far from
  // everything, so a stored one lies on an axis of its own and a query at the origin.
  void Locate(size_t row, std::span<double> position) const;
  Query LocateStored(size_t row, std::span<double> position) const {
    if (space_.has_positions()) Locate(row, position);
    return {.rows = &rows_, .row = row, .position = position};
  }
  Query LocateQuery(size_t row, std::span<double> position) const;

  // Calls `visit(query)` on all cores, with each row at its stored position.
  template <typename Visit>
  void ForEach(Visit visit) const {
    ParallelFor(size(), (size_t{1} << 16) / space_.axis_count(), [&](size_t begin, size_t end) {
      std::vector<double> position(space_.axis_count());
      for (size_t row = begin; row < end; ++row) visit(LocateStored(row, position));
    });
  }

  // The reference distance from a query to each of `rows`. `scratch` is reused between calls.
  void Measure(const Query& query, std::span<const uint32_t> rows, double* distances, Buffer<double>& scratch) const;

  // Starts loading what Measure reads.
  void Prefetch(std::span<const uint32_t> rows) const {
    for (const uint32_t row : rows) {
      const std::span<const std::byte> bytes =
          rows_.vectors.empty() ? std::as_bytes(rows_.numbers_of(row)) : std::as_bytes(rows_.vector(row));
      knn::Prefetch(bytes.first(std::min(bytes.size(), kBytesAhead)));
    }
  }

  // Whether a row has a category that the fit lacks.
  bool HasUnseenCategory() const;
  // Lists what was imputed or had not been seen.
  void Report(v1::Basis& basis) const;

 private:
  void ReadNumbers(size_t row, std::span<double> values) const;
  void ReadCategories(size_t row, std::span<double> values) const;
  void ProjectAll();
  void MeasureTotals(std::span<const double> query, std::span<const uint32_t> rows, double* totals,
                     Buffer<double>& scratch) const;
  // Under hamming, the number for a row's category.
  double NumberOf(size_t slot, size_t row) const;
  uint32_t AxisOf(size_t slot, size_t row) const {
    const uint32_t code = rows_.categories[slot].codes[row];
    return code == CodedColumn::kMissing ? axes_[slot].back() : axes_[slot][code];
  }

  const Space& space_;
  const Rows& rows_;
  bool has_missing_numbers_;
  bool rows_are_positions_;
  std::vector<std::vector<uint32_t>> axes_;  // For each nominal column, the axis of each code and then of missing.
  Buffer<double> projected_;
};

}  // namespace knn
