#include "server/neighbor_messages.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// Ids are scattered in memory, so this many are fetched together and then copied.
constexpr size_t kPartHits = 256;

// Room for `count` values that the caller will all write.
template <typename T>
T* Allot(google::protobuf::RepeatedField<T>& field, size_t count) {
  field.Reserve(count);
  return count == 0 ? nullptr : field.AddNAlreadyReserved(count);
}

}  // namespace

void ListNeighbors(const Sources& sources, std::span<const Neighbor> neighbors,
                   google::protobuf::RepeatedPtrField<v1::Neighbor>& out) {
  out.Reserve(neighbors.size());
  for (const auto [distance, ref] : neighbors) {
    v1::Neighbor& neighbor = *out.Add();
    neighbor.mutable_id()->assign(sources.points(ref).ids[ref.row]);
    neighbor.set_distance(distance);
  }
}

void PackNeighbors(const Sources& sources, const NeighborLists& lists, v1::NeighborBatch& out) {
  uint32_t* const counts = Allot(*out.mutable_counts(), lists.size());
  for (size_t query = 0; query < lists.size(); ++query) counts[query] = lists[query].size();
  const std::span<const Neighbor> hits = lists.neighbors;
  const auto id_of = [all = sources.all().data(), hits](size_t hit) {
    return all[hits[hit].ref.source]->ids[hits[hit].ref.row];
  };

  // Calls `body(part, first hit, end)` for each part, on all cores.
  const size_t parts = (hits.size() + kPartHits - 1) / kPartHits;
  const auto for_each_part = [&](auto body) {
    ParallelFor(parts, 16, [&](size_t begin, size_t end) {
      for (size_t part = begin; part < end; ++part)
        body(part, part * kPartHits, std::min((part + 1) * kPartHits, hits.size()));
    });
  };

  double* const distances = Allot(*out.mutable_distances(), hits.size());
  uint32_t* const lengths = Allot(*out.mutable_id_lengths(), hits.size());
  std::vector<size_t> first_bytes(parts + 1);
  for_each_part([&](size_t part, size_t first, size_t end) {
    size_t bytes = 0;
    for (size_t hit = first; hit < end; ++hit) {
      distances[hit] = hits[hit].distance;
      bytes += lengths[hit] = id_of(hit).size();
    }
    first_bytes[part + 1] = bytes;
  });
  std::partial_sum(first_bytes.begin(), first_bytes.end(), first_bytes.begin());

  out.mutable_ids()->resize(first_bytes.back());
  char* const text = out.mutable_ids()->data();
  for_each_part([&](size_t part, size_t first, size_t end) {
    std::array<const char*, kPartHits> texts;
    for (size_t hit = first; hit < end; ++hit) Prefetch(texts[hit - first] = id_of(hit).data());
    char* next = text + first_bytes[part];
    for (size_t hit = first; hit < end; next += lengths[hit++]) CopyShort(texts[hit - first], lengths[hit], next);
  });
}

}  // namespace knn
