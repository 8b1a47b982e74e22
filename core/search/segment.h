#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/data/points.h"
#include "core/features/embedding.h"
#include "core/search/filter_cache.h"
#include "core/search/index_choice.h"

namespace knn {

// Some points with their index. They are stored in the index's order, so that neighbours are near in memory too.
// Immutable, but for what it remembers of queries.
class Segment {
 public:
  // A piece of the tail is always scanned, which makes it quick to build. A sealed segment has the collection's index.
  enum class Kind { kTail, kSealed };

  // There is at least one point, and they are in id order with no id twice. `tree`, if given, is built in place of the
  // kind's own index. `earlier` is as for BuildFinder.
  static std::shared_ptr<const Segment> Build(std::shared_ptr<const Space> space, std::shared_ptr<const Points> points,
                                              Kind kind, const KeyedGraph* earlier,
                                              std::optional<v1::Index::KindCase> tree = std::nullopt);
  // The points are already in the finder's order.
  Segment(std::shared_ptr<const Space> space, std::shared_ptr<const Points> points, Kind kind, IndexChoice choice,
          BuiltFinder built);

  Kind kind() const { return kind_; }
  size_t size() const { return points_->size(); }
  const Points& points() const { return *points_; }
  const Embedding& embedding() const { return embedding_; }
  const Finder& finder() const { return *finder_; }
  const std::unique_ptr<const Finder>& owned_finder() const { return finder_; }
  const IndexChoice& choice() const { return choice_; }
  // The values in an average row.
  size_t row_values() const {
    return space_->axis_count() +
           (points_->rows.sparse.entry_count() + points_->rows.strings.text_bytes() / 4) / size();
  }
  size_t bytes() const {
    return points_->bytes() + embedding_.bytes() + finder_->bytes() + BytesOf(ranks_) + BytesOf(rows_);
  }

  // The rows that pass, whether or not they have been deleted.
  std::shared_ptr<const RowMask> Match(const Filter& filter) const { return filters_.Match(*points_, filter); }

  // Whether a query has looked at it. A tail that none has need not be indexed yet.
  bool was_searched() const { return was_searched_.load(std::memory_order_relaxed); }
  void NoteSearch() const {
    if (!was_searched()) was_searched_ = true;
  }

  // A row's rank is its place in id order.
  const Buffer<uint32_t>& ranks() const { return ranks_; }
  uint32_t RankOf(uint32_t row) const { return ranks_.empty() ? row : ranks_[row]; }
  uint32_t RowAt(uint32_t rank) const { return rows_.empty() ? rank : rows_[rank]; }
  // The first rank from `from` on whose id is not below `id`, or size(). The nearer it is to `from`, the quicker.
  uint32_t Seek(std::string_view id, uint32_t from) const;

 private:
  std::shared_ptr<const Space> space_;
  std::shared_ptr<const Points> points_;
  Kind kind_;
  Embedding embedding_;
  IndexChoice choice_;
  std::unique_ptr<const Finder> finder_;
  // Both are empty if the rows are in id order.
  Buffer<uint32_t> ranks_;
  Buffer<uint32_t> rows_;
  mutable FilterCache filters_;
  mutable std::atomic<bool> was_searched_ = false;
};

}  // namespace knn
