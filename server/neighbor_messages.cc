#include "server/neighbor_messages.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// Room for `count` values that the caller will all write.
template <typename T>
T* Allot(google::protobuf::RepeatedField<T>& field, size_t count) {
  field.Reserve(count);
  return count == 0 ? nullptr : field.AddNAlreadyReserved(count);
}

}  // namespace

void ListNeighbors(const Snapshot& snapshot, std::span<const Neighbor> neighbors,
                   google::protobuf::RepeatedPtrField<v1::Neighbor>& out) {
  out.Reserve(neighbors.size());
  for (const auto [distance, ref] : neighbors) {
    v1::Neighbor& neighbor = *out.Add();
    neighbor.mutable_id()->assign(snapshot.points(ref).ids[ref.row]);
    neighbor.set_distance(distance);
  }
}

void PackNeighbors(const Snapshot& snapshot, const NeighborLists& lists, v1::NeighborBatch& out) {
  out.mutable_counts()->Add(lists.counts.begin(), lists.counts.end());
  std::vector<const TextColumn*> ids;
  for (const SegmentView& view : snapshot.views()) ids.push_back(&view.segment().points().ids);
  const size_t grain = 8192 / (lists.stride + 1);

  // Where each query's hits start, and then its ids.
  std::vector<size_t> first_hits(lists.size() + 1);
  std::inclusive_scan(lists.counts.begin(), lists.counts.end(), first_hits.begin() + 1);
  std::vector<size_t> first_bytes(lists.size() + 1);
  double* const distances = Allot(*out.mutable_distances(), first_hits.back());
  uint32_t* const lengths = Allot(*out.mutable_id_lengths(), first_hits.back());
  ParallelFor(lists.size(), grain, [&](size_t begin, size_t end) {
    for (size_t query = begin; query < end; ++query) {
      size_t hit = first_hits[query];
      size_t bytes = 0;
      for (const auto [distance, ref] : lists[query]) {
        distances[hit] = distance;
        bytes += lengths[hit++] = (*ids[ref.source])[ref.row].size();
      }
      first_bytes[query + 1] = bytes;
    }
  });
  std::partial_sum(first_bytes.begin(), first_bytes.end(), first_bytes.begin());

  out.mutable_ids()->resize(first_bytes.back());
  char* const text = out.mutable_ids()->data();
  ParallelFor(lists.size(), grain, [&](size_t begin, size_t end) {
    char* next = text + first_bytes[begin];
    for (size_t query = begin; query < end; ++query) {
      for (const Neighbor& neighbor : lists[query]) {
        next = std::ranges::copy((*ids[neighbor.ref.source])[neighbor.ref.row], next).out;
      }
    }
  });
}

}  // namespace knn
