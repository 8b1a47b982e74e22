#include "core/search/screen.h"

#include "core/features/archive.h"
#include "core/search/best.h"
#include "core/search/code_screen.h"
#include "core/search/coding.h"
#include "core/search/sparse_screen.h"
#include "core/search/trial.h"

namespace knn {
namespace {

class MeasuringLens final : public Screen::Lens {
 public:
  explicit MeasuringLens(const Pass& pass) : pass_(pass) {}

  void Focus(size_t ask) override {
    query_ = pass_.asks[ask].query;
    best_ = Best(pass_.k, pass_.asks[ask].bound);
  }

  void Offer(std::span<const uint32_t> rows) override {
    distances_.resize(rows.size());
    pass_.rows.Measure(query_, rows, distances_.data(), scratch_);
    for (size_t i = 0; i < rows.size(); ++i) best_.Offer(distances_[i], rows[i]);
  }

  double bound() const override { return best_.bound(); }
  void Propose(Workspace& workspace) override { best_.Propose(workspace); }

 private:
  const Pass& pass_;
  Query query_{};
  Best best_{0, 0};
  Buffer<double> distances_;
  Buffer<double> scratch_;
};

// Leaves every row to the reference.
class OpenScreen final : public Screen {
 public:
  explicit OpenScreen(const Embedding& rows) : row_work_(kFetchWork + RefiningWork(rows)) {}

  std::unique_ptr<Lens> NewLens(const Pass& pass) const override { return std::make_unique<MeasuringLens>(pass); }
  uint64_t row_work() const override { return row_work_; }
  size_t bytes() const override { return 0; }

  OpenScreen() = default;
  void Transfer(Archive& archive) override { archive(row_work_); }

 private:
  uint64_t row_work_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<OpenScreen>();

}  // namespace

std::unique_ptr<const Screen> Screen::Build(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseScreen(rows);
  const Norm norm = rows.space().metric().ruler.norm;
  if ((norm == Norm::kL2 || norm == Norm::kL1) && rows.space().axis_count() >= Coding::kFewestAxes)
    return BuildCodeScreen(rows);
  return std::make_unique<OpenScreen>(rows);
}

}  // namespace knn
