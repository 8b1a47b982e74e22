#include "server/appetite.h"

#include <algorithm>

#include "knn/v1/limits.h"

namespace knn {
namespace {

// A neighbour as it is found, voted with, packed and encoded, apart from its id.
constexpr size_t kHitBytes = 48;

size_t CountQueries(const v1::Features& query) {
  switch (query.kind_case()) {
    case v1::Features::kVectors:
      return query.vectors().values_size() / std::max(query.vectors().dimensions(), 1U);
    case v1::Features::kRows:
      return query.rows().columns().empty()
                 ? 0
                 : query.rows().columns(0).numbers_size() + query.rows().columns(0).texts_size();
    case v1::Features::kBitVectors:
      return query.bit_vectors().packed().size() / std::max((query.bit_vectors().length() + 7) / 8, 1U);
    case v1::Features::kTexts:
      return query.texts().values_size();
    case v1::Features::kSparseVectors:
      return query.sparse_vectors().counts_size();
    case v1::Features::kTokenSets:
      return query.token_sets().counts_size();
    case v1::Features::kIds:
      return query.ids().values_size();
    default:
      return 1;
  }
}

bool IsBeyondLimits(size_t queries, size_t k) {
  return queries > limits::kRowsPerRequest || k > limits::kMaxK || queries * k > limits::kHitsPerRequest;
}

}  // namespace

size_t BytesToMerge(const Schema& schema, const Question& question, size_t shards) {
  const size_t queries = CountQueries(*question.query);
  const size_t k = question.KUnder(schema);
  return IsBeyondLimits(queries, k) ? 0 : (shards + 1) * queries * k * 2 * kHitBytes;
}

size_t BytesToAnswer(const Snapshot& snapshot, const Question& question) {
  const size_t queries = CountQueries(*question.query);
  const size_t k = question.KUnder(snapshot.schema());
  if (IsBeyondLimits(queries, k)) return 0;
  size_t id_bytes = 0;
  for (const SegmentView& view : snapshot.views())
    id_bytes = std::max(id_bytes, view.segment().points().ids.text_bytes() / view.segment().size());
  const size_t hits = queries * std::min(k, snapshot.count());
  const size_t values = std::min(queries * snapshot.row_values(), limits::kValuesByIds);
  // A filter may copy an eighth of the points for a batch.
  return hits * (kHitBytes + 2 * id_bytes) + 8 * values +
         (question.filter != nullptr && queries > 1 ? snapshot.bytes() / 8 : 0);
}

}  // namespace knn
