#include "core/parallel/spare_core.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

TEST(SpareCoreTest, LoopsLeaveAThreadFreeAfterAQueryAndStillCoverEverything) {
  std::atomic<size_t> running = 0;
  std::atomic<size_t> done = 0;
  RunSparingACore([&] {
    NoteQuery();
    ParallelFor(4 * ThreadCount(), 1, [&](size_t begin, size_t end) {
      EXPECT_LT(++running, std::max<size_t>(ThreadCount(), 2));
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
      --running;
      ParallelFor(10 * (end - begin), 1, [&](size_t from, size_t to) { done += to - from; });
    });
  });
  EXPECT_EQ(done, 40 * ThreadCount());
}

}  // namespace
}  // namespace knn
