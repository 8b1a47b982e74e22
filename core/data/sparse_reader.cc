#include "core/data/sparse_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "core/data/status.h"

namespace knn {
namespace {

// Entries [begin, end) of a vector or a batch.
template <typename Message>
absl::Status AppendVector(const Schema& schema, const Message& message, int begin, int end, Rows& rows) {
  const uint32_t dimensions = schema.spec().sparse().dimensions();
  std::vector<std::pair<uint32_t, float>> entries;
  entries.reserve(end - begin);
  for (int i = begin; i < end; ++i) {
    const auto [index, value] = entries.emplace_back(message.indices(i), message.values(i));
    if (dimensions != 0 && index >= dimensions) {
      return Invalid("row {}, entry {}: the index is {}; expected 0 to {}", rows.size, i - begin, index,
                     dimensions - 1);
    }
    if (!std::isfinite(value)) {
      return Invalid("row {}, index {}: the value is {}; expected a finite float32", rows.size, index, value);
    }
  }
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
  const auto twice = std::ranges::adjacent_find(entries, {}, &std::pair<uint32_t, float>::first);
  if (twice != entries.end()) return Invalid("row {} has index {} twice", rows.size, twice->first);
  for (const auto& [index, value] : entries) {
    if (value == 0) continue;
    rows.sparse.indices.push_back(index);
    rows.sparse.values.push_back(value);
  }
  rows.sparse.EndRow();
  ++rows.size;
  return absl::OkStatus();
}

template <typename Message>
absl::Status AppendSet(const Message& message, int begin, int end, Rows& rows) {
  std::vector<std::string_view> tokens(message.values().begin() + begin, message.values().begin() + end);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (const absl::Status status = CheckText("the token", tokens[i]); !status.ok()) {
      return At(fmt::format("row {}, entry {}", rows.size, i), status);
    }
  }
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  for (const std::string_view token : tokens) rows.sparse.tokens.push_back(token);
  rows.sparse.EndRow();
  ++rows.size;
  return absl::OkStatus();
}

// Calls `append(begin, end)` with the entries of each row.
template <typename Batch, typename Append>
absl::Status ForEachRow(const Batch& batch, Append append) {
  const uint64_t total = std::accumulate(batch.counts().begin(), batch.counts().end(), uint64_t{0});
  if (std::cmp_not_equal(total, batch.values_size())) {
    return Invalid("the batch's counts add up to {}, but it has {} values", total, batch.values_size());
  }
  int end = 0;
  for (const uint32_t count : batch.counts()) {
    const int begin = std::exchange(end, end + count);
    KNN_RETURN_IF_ERROR(append(begin, end));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AppendSparse(const Schema& schema, const v1::SparseVector& vector, Rows& rows) {
  if (vector.indices_size() != vector.values_size()) {
    return Invalid("row {} has {} indices and {} values", rows.size, vector.indices_size(), vector.values_size());
  }
  return AppendVector(schema, vector, 0, vector.values_size(), rows);
}

absl::Status AppendSparse(const Schema& schema, const v1::SparseBatch& batch, Rows& rows) {
  if (batch.indices_size() != batch.values_size()) {
    return Invalid("the batch has {} indices and {} values", batch.indices_size(), batch.values_size());
  }
  return ForEachRow(batch, [&](int begin, int end) { return AppendVector(schema, batch, begin, end, rows); });
}

absl::Status AppendSparse(const Schema& /*schema*/, const v1::TokenSet& set, Rows& rows) {
  return AppendSet(set, 0, set.values_size(), rows);
}

absl::Status AppendSparse(const Schema& /*schema*/, const v1::TokenBatch& batch, Rows& rows) {
  return ForEachRow(batch, [&](int begin, int end) { return AppendSet(batch, begin, end, rows); });
}

}  // namespace knn
