// The parts that share out the machine, each by itself.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <map>

#include "server/cgroups.h"
#include "server/gate.h"
#include "server/seat_table.h"
#include "tests/harness/scratch_dir.h"

namespace knn::testing {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;

const IsCancelled kNever = [] { return false; };

TEST(GateTest, GivesTurnsInOrderAndShedsTheRest) {
  Gate gate({.calls = "calls", .running = 1, .waiting = 3, .patience = hours(1)});
  ASSERT_TRUE(gate.Enter(kNever).ok());
  std::vector<size_t> order;
  std::atomic<bool> has_opened = false;
  std::vector<std::jthread> waiters;
  for (size_t i = 0; i < 3; ++i) {
    waiters.emplace_back([&, i] {
      // The second gives up just as its turn comes.
      if (!gate.Enter([&] { return i == 1 && has_opened && gate.waiting() == 1; }).ok()) return;
      order.push_back(i);
      gate.Leave();
    });
    while (gate.waiting() <= i) std::this_thread::yield();
  }
  EXPECT_TRUE(absl::IsResourceExhausted(gate.Enter(kNever)));
  has_opened = true;
  gate.Leave();
  for (std::jthread& waiter : waiters) waiter.join();
  EXPECT_THAT(order, ::testing::ElementsAre(0, 2));
  EXPECT_TRUE(gate.Enter(kNever).ok());
}

TEST(GateTest, AWaitEndsWithTheCallersPatienceOrItsOwn) {
  Gate gate({.calls = "calls", .running = 1, .waiting = 1, .patience = milliseconds(10)});
  ASSERT_TRUE(gate.Enter(kNever).ok());
  EXPECT_TRUE(absl::IsCancelled(gate.Enter([] { return true; })));
  EXPECT_THAT(gate.Enter(kNever).ToString(), ::testing::HasSubstr("waited 10 ms"));
  EXPECT_EQ(gate.waiting(), 0);
}

TEST(SeatTableTest, EndsAnIdleCallButNeverOneThatIsBeingServed) {
  SeatTable table({.seats = 2, .unread_bytes = 100, .grace = milliseconds(10), .idle = milliseconds(20)});
  std::promise<void> cancelled;
  const SeatTable::Seat busy(&table, [] { ADD_FAILURE(); });
  SeatTable::Seat idle(&table, [&] { cancelled.set_value(); });
  EXPECT_FALSE(SeatTable::Seat(&table, [] {}).has_room());
  idle.StartWaiting();
  EXPECT_EQ(cancelled.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_TRUE(SeatTable::Seat(&table, [] {}).has_room());
}

TEST(SeatTableTest, EndsOnlyAsManyWaitsAsItMust) {
  SeatTable table({.seats = 3, .unread_bytes = 100, .grace = milliseconds(10), .idle = hours(1)});
  std::string ended;
  std::promise<void> reply_ended;
  std::list<SeatTable::Seat> seats;
  for (const auto& [name, bytes] : {std::pair{'a', 0}, {'b', 60}, {'c', 60}}) {
    seats
        .emplace_back(&table,
                      [&, letter = name] {
                        ended += letter;
                        if (letter == 'b') reply_ended.set_value();
                      })
        .StartWaiting(bytes);
    std::this_thread::sleep_for(milliseconds(20));
  }
  ASSERT_EQ(reply_ended.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_TRUE(seats.emplace_back(&table, [] {}).has_room());
  EXPECT_EQ(ended, "b");
  EXPECT_TRUE(seats.emplace_back(&table, [] {}).has_room());
  EXPECT_EQ(ended, "ba");
}

CgroupLimits LimitsOf(const std::map<std::string, std::string>& files) {
  const ScratchDir root;
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root.path() / path).parent_path());
    std::ofstream(root.path() / path) << text << "\n";
  }
  return CgroupLimits::Read(root.path());
}

TEST(CgroupTest, TakesTheTightestAncestorInVersion2) {
  const CgroupLimits limits =
      LimitsOf({{"proc/self/cgroup", "0::/a.slice/b:c/d"},
                {"proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                {"sys/fs/cgroup/a.slice/memory.max", "3000"},
                {"sys/fs/cgroup/a.slice/cpu.max", "250000 100000"},
                {"sys/fs/cgroup/a.slice/b:c/memory.high", "2000"},
                {"sys/fs/cgroup/a.slice/b:c/cpu.max", "800000 100000"},
                {"sys/fs/cgroup/a.slice/b:c/d/memory.max", "max"},
                {"sys/fs/cgroup/a.slice/b:c/d/cpu.max", "max 100000"},
                {"sys/fs/cgroup/other/memory.max", "1"}});
  EXPECT_EQ(limits.memory_bytes, 2000);
  EXPECT_EQ(limits.cores, 3);
}

TEST(CgroupTest, FollowsEachControllersOwnMountInVersion1) {
  const CgroupLimits limits =
      LimitsOf({{"proc/self/cgroup", "5:cpuset:/\n4:memory:/my box/job\n3:cpu,cpuacct:/x/y\n0::/"},
                {"proc/self/mountinfo",
                 "1 0 0:1 /my\\040box /cg/memory ro - cgroup cgroup rw,memory\n"
                 "2 0 0:2 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
                 "3 0 0:3 / /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"},
                {"cg/memory/memory.limit_in_bytes", "9223372036854771712"},
                {"cg/memory/job/memory.limit_in_bytes", "5000"},
                {"cg/cpu,cpuacct/x/cpu.cfs_quota_us", "50000"},
                {"cg/cpu,cpuacct/x/cpu.cfs_period_us", "100000"},
                {"cg/cpu,cpuacct/x/y/cpu.cfs_quota_us", "-1"},
                {"cg/cpu,cpuacct/x/y/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.memory_bytes, 5000);
  EXPECT_EQ(limits.cores, 1);
}

TEST(CgroupTest, HearsOfAnAncestorThatAContainerCannotSee) {
  const CgroupLimits limits = LimitsOf({{"proc/self/cgroup", "4:memory:/pod/box"},
                                        {"proc/self/mountinfo", "1 0 0:1 /pod/box /cg ro - cgroup cgroup rw,memory"},
                                        {"cg/memory.limit_in_bytes", "9223372036854771712"},
                                        {"cg/memory.stat", "cache 1\nhierarchical_memory_limit 7000"}});
  EXPECT_EQ(limits.memory_bytes, 7000);
  EXPECT_EQ(limits.cores, std::nullopt);
  EXPECT_EQ(LimitsOf({}).memory_bytes, std::nullopt);
}

}  // namespace
}  // namespace knn::testing
