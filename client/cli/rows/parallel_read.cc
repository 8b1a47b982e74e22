#include "client/cli/rows/parallel_read.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <exception>

namespace knn::cli {
namespace {

// Each holds a block and its rows. More would only wait for the stages that take one block at a time.
constexpr int kMostLanes = 12;

using Visitor = absl::FunctionRef<void(const Rows&, double)>;

// A batch, with any failure that ended it.
class Batch {
 public:
  void Read(RowReader& reader, size_t max_rows = SIZE_MAX) try {
    reader.Read(max_rows, rows_);
  } catch (const Failure&) {
    failure_ = std::current_exception();
  }

  // Returns whether there were any rows.
  bool Deliver(const RowReader& reader, Visitor visit) const {
    if (rows_.size() > 0) visit(rows_, reader.progress());
    if (failure_) std::rethrow_exception(failure_);
    return rows_.size() > 0;
  }

 private:
  Rows rows_;
  std::exception_ptr failure_;
};

struct Lane {
  RowReader::Copy fork;
  Batch batch = {};
};

}  // namespace

void ReadInParallel(RowReader& reader, Visitor visit) {
  Batch first;
  first.Read(reader, 1);
  if (!first.Deliver(reader, visit)) return;
  std::deque<Lane> lanes;
  lanes.push_back({reader.Fork()});
  if (lanes[0].fork.reader == nullptr) {
    do {
      first.Read(reader);
    } while (first.Deliver(reader, visit));
    return;
  }

  // Blocks leave in order and no more are under way than there are lanes, so the next lane is always free.
  const size_t lane_count = std::min(2 * tbb::this_task_arena::max_concurrency(), kMostLanes);
  size_t blocks = 0;
  const auto cut = [&](tbb::flow_control& control) {
    if (blocks == lanes.size() && blocks < lane_count) lanes.push_back({reader.Fork()});
    Lane& lane = lanes[blocks % lane_count];
    lane.fork.lines->StayInBlock();
    // The first lane goes on with the block that the reader began.
    if (blocks++ > 0 && !lane.fork.lines->NextBlock()) control.stop();
    return &lane;
  };
  const auto parse = [](Lane* lane) {
    lane->batch.Read(*lane->fork.reader);
    return lane;
  };
  const auto deliver = [&](Lane* lane) {
    // A block of large rows may fill more than one batch.
    RowReader& fork = *lane->fork.reader;
    while (lane->batch.Deliver(fork, visit) && lane->fork.lines->HasText()) lane->batch.Read(fork);
  };
  tbb::parallel_pipeline(lane_count, tbb::make_filter<void, Lane*>(tbb::filter_mode::serial_in_order, cut) &
                                         tbb::make_filter<Lane*, Lane*>(tbb::filter_mode::parallel, parse) &
                                         tbb::make_filter<Lane*, void>(tbb::filter_mode::serial_in_order, deliver));
}

}  // namespace knn::cli
