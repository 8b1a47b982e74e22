#pragma once

#include <vector>

#include "core/search/best.h"
#include "core/search/screen.h"

namespace knn {

// A lens that has the reference measure every row that it is offered.
class MeasuringLens : public Screen::Lens {
 public:
  explicit MeasuringLens(const Embedding& rows) : rows_(rows) {}

  void Focus(const Ask& ask, size_t k) override {
    query_ = ask.query;
    best_ = Best(k, ask.bound);
  }

  void Offer(std::span<const uint32_t> rows) override {
    distances_.resize(rows.size());
    rows_.Measure(query_, rows, distances_.data(), scratch_);
    for (size_t i = 0; i < rows.size(); ++i) best_.Offer(distances_[i], rows[i]);
  }

  double bound() const override { return best_.bound(); }
  void Propose(Workspace& workspace) override { best_.Propose(workspace); }

 private:
  const Embedding& rows_;
  Query query_{};
  Best best_{0, 0};
  Buffer<double> distances_;
  Buffer<double> scratch_;
};

}  // namespace knn
