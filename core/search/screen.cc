#include "core/search/screen.h"

#include "core/features/archive.h"
#include "core/search/code_screen.h"
#include "core/search/coding.h"
#include "core/search/measuring_lens.h"
#include "core/search/sparse_screen.h"
#include "core/search/trial.h"

namespace knn {
namespace {

// Leaves every row to the reference.
class OpenScreen final : public Screen {
 public:
  explicit OpenScreen(const Embedding& rows) : row_work_(kFetchWork + RefiningWork(rows)) {}

  std::unique_ptr<Lens> NewLens(const Embedding& rows) const override { return std::make_unique<MeasuringLens>(rows); }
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
