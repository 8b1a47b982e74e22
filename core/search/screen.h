#pragma once

#include <memory>
#include <span>

#include "core/features/archivable.h"
#include "core/search/finder.h"

namespace knn {

// Keeps the best of the rows that an approximate index picks one by one, sparing the reference those that a compact
// copy shows to be too far. Immutable and thread-safe.
class Screen : public Archivable {
 public:
  // The screen as one thread uses it, for one query of a pass at a time.
  class Lens {
   public:
    virtual ~Lens() = default;

    // Starts the query with this number.
    virtual void Focus(size_t ask) = 0;
    // No row comes twice.
    virtual void Offer(std::span<const uint32_t> rows) = 0;

    // A distance that k of the rows are known to be within, or else the query's own bound.
    virtual double bound() const = 0;
    // Proposes rows that include the k nearest of those offered, but for a chance too small to show in a recall.
    virtual void Propose(Workspace& workspace) = 0;
  };

  // There is at least one row, and their space must outlive the screen. The metric is not dot.
  static std::unique_ptr<const Screen> Build(const Embedding& rows);

  // For a pass over the same rows, which must outlive the lens.
  virtual std::unique_ptr<Lens> NewLens(const Pass& pass) const = 0;
  // The work of a typical row.
  virtual uint64_t row_work() const = 0;
  virtual size_t bytes() const = 0;
};

// The work of fetching a row from memory.
inline constexpr uint64_t kFetchWork = 20;

}  // namespace knn
