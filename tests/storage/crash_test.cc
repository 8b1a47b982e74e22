// Kills, power cuts and spells of a failing disk under concurrent writers. tests/soak/crashes.sh runs the long forms.
#include <chrono>
#include <future>
#include <iostream>
#include <thread>

#include "core/data/status.h"
#include "tests/harness/knnd.h"
#include "tests/storage/faulty_disk.h"
#include "tests/storage/workload.h"
#include "tests/support/messages.h"

namespace knn::testing {
namespace {

using Fault = FaultyDisk::Fault;
using Lie = FaultyDisk::Lie;

const uint32_t kSeed = Setting("KNN_SEED", 1);

TEST(CrashTest, KillsLoseNothing) {
  std::mt19937 random(kSeed);
  Workload workload(kSeed);
  Knnd server;
  const size_t kills = Setting("KNN_ROUNDS", 8);
  for (size_t round = 0; round < kills; ++round) {
    SCOPED_TRACE(round);
    std::atomic<bool> is_killed = false;
    const size_t enough = workload.acknowledged() + 1 + random() % 60;
    std::future<absl::Status> run = std::async(std::launch::async, [&] {
      return workload.Run(*ServerAt(server.address()), [&] { return is_killed.load(); });
    });
    while (run.wait_for(std::chrono::microseconds(500)) != std::future_status::ready) {
      if (workload.acknowledged() < enough || is_killed) continue;
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
      server.Kill();
      is_killed = true;
    }
    ASSERT_EQ(run.get(), absl::OkStatus());
    if (round % 4 == 3) {
      // This one comes during the recovery, or soon after it.
      const Process starting({{Knnd::Program(), "--data-dir", server.data_dir(), "--listen", "127.0.0.1:0",
                               "--metrics-listen", "127.0.0.1:0"}});
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 150));
    }
    server.Restart();
    ASSERT_EQ(workload.Check(*ServerAt(server.address())), absl::OkStatus());
  }
  std::cout << kills << " kills under load and " << kills / 4 << " at the start: " << workload.Summary() << '\n';
}

// Before some of the cuts the disk fails for a while, or the process dies and the next one meets its unsynced files.
absl::Status CutPower(size_t cuts, Lie lie) {
  std::mt19937 random(kSeed);
  Workload workload(kSeed);
  const ScratchDir scratch;
  FaultyDisk disk(scratch.path(), kSeed, lie);
  const auto start = [&] { return CatalogIn(scratch.path() / "data", disk.settings()); };
  size_t deaths = 0;
  for (size_t cut = 0; cut < cuts;) {
    if (random() % 6 == 0) {
      disk.DieAfter(random() % 150);
      start().IgnoreError();
    } else {
      KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Subject> subject, start());
      KNN_RETURN_IF_ERROR(At(fmt::format("after {} cuts", cut), workload.Check(*subject)));
      const size_t life = random() % 600;
      disk.DieAfter(life);
      if (random() % 2 == 0) disk.Plan(static_cast<Fault>(1 + random() % 4), random() % (life + 1), 1 + random() % 60);
      KNN_RETURN_IF_ERROR(workload.Run(*subject, [&] { return disk.is_dead(); }));
    }
    if (random() % 5 == 0) {
      disk.Revive();
      ++deaths;
    } else {
      disk.LosePower();
      ++cut;
    }
  }
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Subject> subject, start());
  KNN_RETURN_IF_ERROR(workload.Check(*subject));
  std::cout << cuts << " power cuts, " << deaths << " deaths without one and " << disk.failed_steps()
            << " failed steps of the disk: " << workload.Summary() << '\n';
  return workload.acknowledged() > cuts ? absl::OkStatus() : absl::InternalError("hardly a request got through");
}

TEST(CrashTest, PowerCutsLoseNothing) { EXPECT_EQ(CutPower(Setting("KNN_ROUNDS", 25), Lie::kNone), absl::OkStatus()); }

TEST(CrashTest, PowerCutsShowALossWhenFilesAreNotSynced) {
  EXPECT_PRED1(absl::IsDataLoss, CutPower(100, Lie::kFileSyncs));
}

TEST(CrashTest, PowerCutsShowALossWhenFoldersAreNotSynced) {
  EXPECT_PRED1(absl::IsDataLoss, CutPower(100, Lie::kFolderSyncs));
}

}  // namespace
}  // namespace knn::testing
