#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/search/best.h"

namespace knn {

// Measures rows that an approximate index picks one by one, sparing the reference those that a compact copy shows to be
// too far. Immutable and thread-safe.
class Screen {
 public:
  // The screen as one thread uses it, for one query at a time.
  class Lens {
   public:
    virtual ~Lens() = default;

    // The query must last until the next.
    void Focus(const Query& query);
    // Offers `best` those of some stored rows that could be among them.
    void Offer(const Embedding& stored, std::span<const uint32_t> rows, Best& best);

   protected:
    // A row, after the least that its distance can be, in the units of Limit.
    using Kept = std::pair<double, uint32_t>;

    const Query& query() const { return query_; }

   private:
    virtual void Prepare() {}
    virtual double Limit(double distance) const { return distance; }
    // Appends the rows that may be within the limit. By default, all.
    virtual void Sift(const Embedding& stored, std::span<const uint32_t> rows, double limit, std::vector<Kept>& kept);

    Query query_{};
    std::vector<Kept> kept_;
    Buffer<double> scratch_;
  };

  // There is at least one row, and their space must outlive the screen. The metric is not dot.
  static std::unique_ptr<const Screen> Build(const Embedding& rows);

  virtual ~Screen() = default;

  virtual std::unique_ptr<Lens> NewLens() const = 0;
  // The work of a typical row.
  virtual uint64_t row_work() const = 0;
  virtual size_t bytes() const = 0;
};

}  // namespace knn
