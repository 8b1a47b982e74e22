#include "server/loan.h"

#include <algorithm>

#include "core/learn/voters.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// An exact index of a copy of the points, or the sample that a projection is learned from.
size_t BytesFor(std::string_view method, const Snapshot& snapshot) {
  const size_t index = Census(snapshot).FootprintUnder(*ExactSchema(snapshot.schema()).value(), 0).build;
  const size_t cells = std::min(snapshot.count() * snapshot.space().input_count(), limits::kLearnedCells);
  return method == "FitProjection" ? std::max(index, snapshot.bytes() + 2 * sizeof(double) * cells) : index;
}

}  // namespace

Loan::Loan(MemoryBudget* memory, std::string_view method, const Snapshot& snapshot)
    : memory_(*memory), claim_(memory->Borrow(BytesFor(method, snapshot))) {
  // Its new points go into arrays, which are copied as they grow.
  if (method == "Balance") grows_from_ = memory_.resident();
}

bool Loan::IsCalledIn() {
  const size_t grown = grows_from_ ? std::max(memory_.resident(), *grows_from_) - *grows_from_ : 0;
  if (!was_called_in_ && memory_.IsShort(grown)) was_called_in_ = true;
  return was_called_in_;
}

}  // namespace knn
