#include "core/features/embedding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/data/wide.h"
#include "core/features/projector.h"
#include "core/metric/reference.h"
#include "core/metric/sparse_reference.h"

namespace knn {
namespace {

// The number for a character is its bytes in base 256.
void LocateCharacters(std::string_view text, std::span<double> position) {
  size_t count = 0;
  for (const char byte : text) {
    if (StartsCharacter(byte)) position[count++] = 0;
    position[count - 1] = 256 * position[count - 1] + static_cast<uint8_t>(byte);
  }
}

}  // namespace

Embedding::Embedding(const Space& space, const Rows& rows)
    : space_(space),
      rows_(rows),
      has_missing_numbers_(std::ranges::count_if(rows.numbers, [](double value) { return std::isnan(value); }) != 0),
      rows_are_positions_(!has_missing_numbers_ && rows.categories.empty() && rows.strings.empty() && space.is_plain()),
      axes_(rows.categories.size()) {
  for (size_t slot = 0; slot < axes_.size(); ++slot) {
    const TextColumn& dictionary = rows.categories[slot].dictionary;
    for (size_t code = 0; code < dictionary.size(); ++code) axes_[slot].push_back(space.AxisOf(slot, dictionary[code]));
    axes_[slot].push_back(space.AxisOf(slot, std::nullopt));
  }
  if (space.fit().has_projection()) ProjectAll();
}

void Embedding::ProjectAll() {
  const size_t axes = space_.axis_count();
  const size_t components = ComponentCount(space_.fit().projection());
  projected_.resize(size() * axes);
  ParallelFor(size(), 1 + (size_t{1} << 18) / (space_.input_count() * axes), [&](size_t begin, size_t end) {
    std::vector<double> inputs(space_.input_count());
    for (size_t row = begin; row < end; ++row) {
      const std::span<double> position = std::span(projected_).subspan(row * axes, axes);
      Encode(row, inputs);
      space_.Scale(inputs);
      Project(space_.fit().projection(), inputs, position.first(components));
      space_.Finish(position);
    }
  });
}

[[gnu::always_inline]] inline void Embedding::ReadNumbers(size_t row, std::span<double> values) const {
  if (rows_.vectors.empty()) {
    const std::span<const double> numbers = rows_.numbers_of(row);
    const std::span<const double> medians = space_.medians();
    for (size_t i = 0; i < numbers.size(); ++i) values[i] = std::isnan(numbers[i]) ? medians[i] : numbers[i];
  } else {
    std::ranges::copy(rows_.vector(row), values.begin());
  }
}

[[gnu::always_inline]] inline void Embedding::ReadCategories(size_t row, std::span<double> values) const {
  std::ranges::fill(values.subspan(rows_.width), 0);
  for (size_t slot = 0; slot < axes_.size(); ++slot) {
    if (space_.metric().ruler.norm == Norm::kHamming) {
      values[rows_.width + slot] = NumberOf(slot, row);
    } else if (const uint32_t axis = AxisOf(slot, row); axis != Space::kNoAxis) {
      values[axis] = 1;
    }
  }
}

void Embedding::Encode(size_t row, std::span<double> inputs) const {
  ReadNumbers(row, inputs);
  ReadCategories(row, inputs);
}

KNN_WIDE void Embedding::Locate(size_t row, std::span<double> position) const {
  if (!projected_.empty()) return CopyShort(&projected_[row * position.size()], position.size(), position.data());
  ReadNumbers(row, position);
  if (rows_are_positions_) return;
  if (!rows_.strings.empty()) return LocateCharacters(rows_.strings[row], position);
  ReadCategories(row, position);
  space_.Finish(position);
}

// One that the fit has not seen gets 52 bits of its hash, below all the others.
double Embedding::NumberOf(size_t slot, size_t row) const {
  const uint32_t axis = AxisOf(slot, row);
  if (axis != Space::kNoAxis || !rows_.categories[slot].has(row)) return axis;
  return -1 - static_cast<double>(std::hash<std::string_view>()(rows_.categories[slot][row]) >> 12);
}

Query Embedding::LocateQuery(size_t row, std::span<double> position) const {
  const Query query = LocateStored(row, position);
  if (space_.metric().mapping == Mapping::kUnit) position.back() = 0;
  return query;
}

void Embedding::Measure(const Query& query, std::span<const uint32_t> rows, double* distances,
                        Buffer<double>& scratch) const {
  if (space_.has_positions()) [[likely]] {
    MeasureTotals(query.position, rows, distances, scratch);
    for (size_t i = 0; i < rows.size(); ++i) distances[i] = space_.DistanceOf(distances[i]);
  } else if (space_.schema().is_sparse()) {
    const SparseReference reference(space_.metric(), query.rows->sparse, query.row);
    for (size_t i = 0; i < rows.size(); ++i) distances[i] = reference.Measure(rows_.sparse, rows[i]).distance;
  } else {
    const auto bytes = [](std::string_view packed) { return std::as_bytes(std::span(packed)); };
    for (size_t i = 0; i < rows.size(); ++i) {
      distances[i] =
          CountLength(space_.metric().ruler, bytes(query.rows->strings[query.row]), bytes(rows_.strings[rows[i]]));
    }
  }
}

void Embedding::MeasureTotals(std::span<const double> query, std::span<const uint32_t> rows, double* totals,
                              Buffer<double>& scratch) const {
  const Ruler ruler = space_.metric().ruler;
  if (rows_are_positions_ && rows_.vectors.empty()) {
    ReferenceTotals(ruler, query, space_.scales(), rows_.numbers.data(), rows, totals);
  } else if (rows_are_positions_) {
    ReferenceTotals(ruler, query, space_.scales(), rows_.vectors.data(), rows, totals);
  } else if (space_.metric().mapping == Mapping::kWhitened) {
    scratch.resize(query.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      Locate(rows[i], scratch);
      space_.ToGaps(scratch, query);
      totals[i] = std::inner_product(scratch.begin(), scratch.end(), scratch.begin(), 0.0);
    }
  } else {
    static constexpr std::array<uint32_t, 8> kGroup = {0, 1, 2, 3, 4, 5, 6, 7};
    const bool unit = space_.metric().mapping == Mapping::kUnit;
    const bool zero_query = unit && std::ranges::all_of(query, [](double value) { return value == 0; });
    scratch.resize(kGroup.size() * query.size());
    const auto position = [&](size_t i) { return std::span(scratch).subspan(i * query.size(), query.size()); };
    for (size_t first = 0; first < rows.size(); first += kGroup.size()) {
      const size_t count = std::min(kGroup.size(), rows.size() - first);
      for (size_t i = 0; i < count; ++i) {
        if (first + i + 1 < rows.size() && !rows_.vectors.empty()) knn::Prefetch(rows_.vector(rows[first + i + 1]));
        Locate(rows[first + i], position(i));
      }
      ReferenceTotals(ruler, query, space_.scales(), scratch.data(), std::span(kGroup).first(count), totals + first);
      for (size_t i = 0; unit && i < count; ++i) {
        if (zero_query || position(i).back() != 0) totals[first + i] = 2;  // That of unit vectors at right angles.
      }
    }
  }
}

bool Embedding::HasUnseenCategory() const {
  for (size_t slot = 0; slot < axes_.size(); ++slot) {
    for (size_t row = 0; row < size(); ++row) {
      if (AxisOf(slot, row) == Space::kNoAxis) return true;
    }
  }
  return false;
}

void Embedding::Report(v1::Basis& basis) const {
  const Schema& schema = space_.schema();
  for (size_t slot = 0; has_missing_numbers_ && slot < rows_.width; ++slot) {
    v1::Imputed imputed;
    for (size_t row = 0; row < size(); ++row) {
      if (std::isnan(rows_.numbers_of(row)[slot])) imputed.add_queries(row);
    }
    if (imputed.queries().empty()) continue;
    imputed.set_column(schema.column(schema.number_features()[slot]).name());
    imputed.set_value(space_.medians()[slot]);
    *basis.add_imputed() = std::move(imputed);
  }
  for (size_t slot = 0; slot < axes_.size(); ++slot) {
    const CodedColumn& column = rows_.categories[slot];
    std::vector<v1::Unseen*> entries(axes_[slot].size());
    for (size_t row = 0; row < size(); ++row) {
      if (AxisOf(slot, row) != Space::kNoAxis) continue;
      v1::Unseen*& entry = column.has(row) ? entries[column.codes[row]] : entries.back();
      if (entry == nullptr) {
        entry = basis.add_unseen();
        entry->set_column(schema.column(schema.nominal_features()[slot]).name());
        if (column.has(row)) entry->set_category(std::string(column[row]));
      }
      entry->add_queries(row);
    }
  }
}

}  // namespace knn
