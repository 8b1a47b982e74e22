// Damage and knnd --repair, as an operator meets them.
#include "tests/harness/knnd.h"
#include "tests/storage/folders.h"
#include "tests/storage/workload.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

Outcome RunRepair(const fs::path& folder) { return RunProgram({{Knnd::Program(), "--repair", "--data-dir", folder}}); }

TEST(RepairCommandTest, RepairsWhatTheServerRefusesAndTouchesNothingElse) {
  const CrashedFolder folder;
  fs::remove(folder.log());
  const std::string hurt = folder.hurt().filename();
  Knnd server;
  server.Kill();
  fs::copy(folder.path(), server.data_dir(), fs::copy_options::recursive | fs::copy_options::skip_existing);
  server.Restart();
  Facts facts;
  EXPECT_THAT(ServerAt(server.address())->Read("to-hurt", facts),
              HasError(absl::StatusCode::kDataLoss, "it lacks 6 writes made after"));
  EXPECT_EQ(ServerAt(server.address())->Send(UpsertOf("sound", 0, 3, "a")), absl::OkStatus());
  EXPECT_THAT(RunRepair(server.data_dir()).err, HasSubstr("is in use by another knnd"));
  server.Kill();

  const Files before = FilesIn(server.data_dir());
  const Outcome outcome = RunRepair(server.data_dir());
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("aliases: sound\n"), ContainsRegex("sound@[0-9a-f]+: sound\n"),
                                 HasSubstr("points saved: 498\n  not saved: 6 writes made after "),
                                 HasSubstr(hurt + "-damaged-1\n")));
  const Files after = FilesIn(server.data_dir());
  for (const auto& [path, bytes] : before) {
    const std::string now = path.starts_with(hurt) ? hurt + "-damaged-1" + path.substr(hurt.size()) : path;
    EXPECT_TRUE(after.at(now) == bytes) << now;
  }

  EXPECT_EQ(RunRepair(server.data_dir()).exit_code, 0);
  EXPECT_TRUE(FilesIn(server.data_dir()) == after);
  server.Restart();
  EXPECT_EQ(Differences(CrashedFolder::FactsWithout(6), ServerAt(server.address())->ReadAll().value()), "");
}

TEST(RepairCommandTest, FailsOnACollectionBeyondRepair) {
  const CrashedFolder folder;
  for (const fs::path& file : Named(folder.hurt(), "0")) fs::remove(file);
  const Files before = FilesIn(folder.path());
  const Outcome outcome = RunRepair(folder.path());
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("not repaired: its settings are lost"));
  EXPECT_TRUE(FilesIn(folder.path()) == before);
}

TEST(RepairCommandTest, MakesNoFolderOfAMistypedPath) {
  const ScratchDir scratch;
  const Outcome outcome = RunRepair(scratch.path() / "typo");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("there is no data folder"));
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

}  // namespace
}  // namespace knn::testing
