#include "client/cpp/merge.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace knn::client {
namespace {

using google::protobuf::RepeatedPtrField;

// Under a radius, later parts may be far smaller than the first.
constexpr size_t kMostForeseen = 64;

auto Key(const v1::Imputed& note) { return std::tuple(note.column(), note.value()); }
auto Key(const v1::Unseen& note) { return std::tuple(note.column(), note.has_category(), note.category()); }

template <typename Note>
void MergeNotes(const RepeatedPtrField<Note>& part, size_t first_query, RepeatedPtrField<Note>* whole) {
  std::map<decltype(Key(Note())), Note*> known;
  for (Note& note : *whole) known[Key(note)] = &note;
  for (const Note& note : part) {
    Note*& joined = known[Key(note)];
    if (joined == nullptr) {
      joined = whole->Add();
      *joined = note;
      joined->clear_queries();
    }
    for (const uint32_t query : note.queries()) joined->add_queries(first_query + query);
  }
}

void MergeBasis(const v1::Basis& part, size_t first_query, v1::Basis* whole) {
  if (first_query == 0) {
    *whole = part;
    return;
  }
  whole->set_exact(whole->exact() && part.exact());
  whole->set_fit_version(std::min(whole->fit_version(), part.fit_version()));
  MergeNotes(part.imputed(), first_query, whole->mutable_imputed());
  MergeNotes(part.unseen(), first_query, whole->mutable_unseen());
  for (const uint32_t query : part.truncated_queries()) whole->add_truncated_queries(first_query + query);
}

void MergeNeighbors(const v1::NeighborBatch& part, v1::NeighborBatch* whole) {
  whole->mutable_counts()->MergeFrom(part.counts());
  whole->mutable_distances()->MergeFrom(part.distances());
  whole->mutable_ids()->append(part.ids());
  whole->mutable_id_lengths()->MergeFrom(part.id_lengths());
}

}  // namespace

void Foresee(const v1::SearchResponse& first, size_t queries, v1::SearchResponse* whole) {
  const v1::NeighborBatch& part = first.batch();
  if (part.counts().empty()) return;
  const size_t parts = std::min((queries + part.counts_size() - 1) / part.counts_size(), kMostForeseen);
  v1::NeighborBatch& all = *whole->mutable_batch();
  all.mutable_distances()->Reserve(parts * part.distances_size());
  all.mutable_ids()->reserve(parts * part.ids().size());
  all.mutable_id_lengths()->Reserve(parts * part.id_lengths_size());
}

void Merge(const v1::SearchResponse& part, size_t first_query, v1::SearchResponse* whole) {
  MergeBasis(part.basis(), first_query, whole->mutable_basis());
  MergeNeighbors(part.batch(), whole->mutable_batch());
}

void Merge(const v1::ClassifyResponse& part, size_t first_query, v1::ClassifyResponse* whole) {
  MergeBasis(part.basis(), first_query, whole->mutable_basis());
  const v1::ClassificationBatch& from = part.batch();
  v1::ClassificationBatch& to = *whole->mutable_batch();

  // Each reply numbers its own labels.
  absl::flat_hash_map<absl::string_view, uint32_t> positions;
  for (const std::string& label : to.labels()) positions.emplace(label, positions.size());
  std::vector<uint32_t> renumbered;
  for (const std::string& label : from.labels()) {
    const auto [entry, added] = positions.emplace(label, to.labels_size());
    if (added) to.add_labels(label);
    renumbered.push_back(entry->second);
  }
  for (const uint32_t index : from.label_indexes()) to.add_label_indexes(renumbered[index]);

  to.mutable_counts()->MergeFrom(from.counts());
  to.mutable_probabilities()->MergeFrom(from.probabilities());
  to.mutable_tied()->MergeFrom(from.tied());
  if (from.has_neighbors()) MergeNeighbors(from.neighbors(), to.mutable_neighbors());
}

void Merge(const v1::RegressResponse& part, size_t first_query, v1::RegressResponse* whole) {
  MergeBasis(part.basis(), first_query, whole->mutable_basis());
  const v1::RegressionBatch& from = part.batch();
  v1::RegressionBatch& to = *whole->mutable_batch();
  to.set_target_count(from.target_count());
  to.mutable_values()->MergeFrom(from.values());
  to.mutable_deviations()->MergeFrom(from.deviations());
  to.mutable_abstained()->MergeFrom(from.abstained());
  if (from.has_neighbors()) MergeNeighbors(from.neighbors(), to.mutable_neighbors());
}

}  // namespace knn::client
