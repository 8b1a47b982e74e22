// Whatever happens to a file, a collection is served exactly or refused; and a repair names all that it does not save.
#include <fmt/core.h>

#include <fstream>
#include <iostream>
#include <regex>

#include "core/collection/repair.h"
#include "tests/storage/faulty_disk.h"
#include "tests/storage/folders.h"
#include "tests/storage/workload.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

const Facts& AllFacts() {
  static const Facts kFacts = CrashedFolder::FactsWithout(0);
  return kFacts;
}

// Whether a repair's words own up to a difference in this fact.
bool Admits(const std::vector<std::string>& losses, const std::string& key) {
  static const std::regex kRange(R"re(points with (any id|ids( after "(\d+)")?( and)?( before "(\d+)")?),.*)re");
  static const std::regex kWrites(R"(.*\d+ writes?( made after .*)?)");
  const std::string id = key.starts_with("hurt/") ? key.substr(5) : "";
  return std::ranges::any_of(losses, [&](const std::string& loss) {
    if (key.starts_with("@")) return loss.find("alias") != std::string::npos || std::regex_match(loss, kWrites);
    if (id.empty()) return false;
    std::smatch range;
    if (!std::regex_match(loss, range, kRange)) return std::regex_match(loss, kWrites);
    return range[3].str() < id && (!range[6].matched || id < range[6].str());
  });
}

struct Verdict {
  enum Kind { kHarmless, kRepairedWhole, kRepairedInPart, kBeyondRepair };

  Kind kind = kHarmless;
  std::vector<std::string> losses = {};
  Facts facts = {};  // After the repair.
};

// Checks every promise about a damaged database: as a server meets it, through its repair, and afterwards.
Verdict Judge(const CrashedFolder& folder, const fs::path& database) {
  const FaultyDisk fast(folder.root(), 0);
  const RocksSettings settings{.env = fast.settings().env};
  const Files damaged = FilesIn(database);
  const absl::Status examined = Examine(*OpenRocksStore(folder.path(), settings).value(), database.stem());
  std::unique_ptr<Subject> subject = CatalogIn(folder.path(), settings).value();
  const absl::StatusOr<Facts> served = subject->ReadAll();
  Facts sound;
  EXPECT_EQ(subject->Read("sound", sound), absl::OkStatus());
  subject.reset();
  if (served.ok()) {
    EXPECT_EQ(Differences(AllFacts(), *served), "");
    if (examined.ok()) return {};
  } else {
    EXPECT_THAT(served.status(), HasError(StatusCode::kDataLoss, "knnd --repair"));
    EXPECT_TRUE(FilesIn(database) == damaged);
  }
  EXPECT_PRED1(absl::IsDataLoss, examined);

  Verdict verdict;
  const Files before = FilesIn(database);
  const absl::StatusOr<std::string> kept = Repair(*OpenRocksStore(folder.path(), settings).value(), database.stem(),
                                                  [&](const Repairs& repairs) { verdict.losses = repairs.losses; });
  EXPECT_TRUE(FilesIn(kept.value_or(database)) == before);
  EXPECT_THAT(Named(folder.path(), "partial"), IsEmpty());
  if (!kept.ok()) {
    EXPECT_THAT(kept.status(), HasError(StatusCode::kDataLoss, "its settings are lost"));
    return {.kind = Verdict::kBeyondRepair};
  }
  subject = CatalogIn(folder.path(), settings).value();
  verdict.facts = subject->ReadAll().value();
  verdict.kind = verdict.facts == AllFacts() ? Verdict::kRepairedWhole : Verdict::kRepairedInPart;
  Facts expected = AllFacts();
  Facts found = verdict.facts;
  for (Facts* facts : {&expected, &found}) {
    std::erase_if(*facts, [&](const auto& fact) { return Admits(verdict.losses, fact.first); });
  }
  EXPECT_EQ(Differences(expected, found), "") << ::testing::PrintToString(verdict.losses);
  EXPECT_EQ(subject->Send(UpsertOf("hurt", 900, 1, "later")), absl::OkStatus());
  return verdict;
}

// The parameter is part of the names of a kind of file.
class DamagedFileTest : public ::testing::TestWithParam<std::string> {};

TEST_P(DamagedFileTest, IsHarmlessOrReportedAndRepaired) {
  std::mt19937 random(Setting("KNN_SEED", 1));
  std::array<size_t, 4> counts = {};
  for (size_t round = 0; round < Setting("KNN_ROUNDS", 4) && !HasFailure(); ++round) {
    const CrashedFolder folder;
    const fs::path database = round % 4 == 3 ? folder.aliases() : folder.hurt();
    const std::vector<fs::path> files = Named(database, GetParam());
    ASSERT_THAT(files, ::testing::Not(IsEmpty()));
    const fs::path& file = files[random() % files.size()];
    const size_t size = fs::file_size(file);
    // Half fall near the end, where a table has its index and footer, and a log its last records.
    const size_t offset = size - 1 - random() % std::clamp<size_t>(size, 1, random() % 2 == 0 ? 1200 : SIZE_MAX);
    const uint32_t way = size == 0 ? 0 : random() % 10;
    const uint8_t bits = 1 + random() % 255;
    SCOPED_TRACE(
        fmt::format("round {}: {}, way {}, bits {} at {} of {}", round, file.string(), way, bits, offset, size));
    if (way == 0) fs::remove(file);
    if (way == 1) fs::resize_file(file, offset);
    if (way > 1) Flip(file, offset, bits);
    ++counts[Judge(folder, database).kind];
  }
  std::cout << fmt::format("{}: {} harmless, {} repaired whole, {} repaired in part, {} beyond repair\n", GetParam(),
                           counts[0], counts[1], counts[2], counts[3]);
  EXPECT_EQ(counts[Verdict::kBeyondRepair], 0);
}

INSTANTIATE_TEST_SUITE_P(All, DamagedFileTest,
                         ::testing::Values(".sst", ".log", "MANIFEST", "CURRENT", "OPTIONS", "IDENTITY",
                                           "acknowledged"));

class DamageTest : public ::testing::Test {
 protected:
  // Where each record starts in the log's last block of 32 KiB. A header has 7 bytes, with the length at 4 and 5.
  std::vector<size_t> LastRecords() const {
    const std::string log = ReadFile(folder_.log());
    std::vector<size_t> starts;
    for (size_t at = log.size() / 32768 * 32768; at < log.size();) {
      starts.push_back(at);
      at += 7 + static_cast<uint8_t>(log[at + 4]) + 256 * static_cast<uint8_t>(log[at + 5]);
    }
    return starts;
  }

  void ExpectLossOfTheLast(size_t writes) const {
    const Verdict verdict = Judge(folder_, folder_.hurt());
    EXPECT_THAT(verdict.losses, ElementsAre(StartsWith(fmt::format("{} writes made after 2", writes))));
    EXPECT_EQ(Differences(CrashedFolder::FactsWithout(writes), verdict.facts), "");
  }

  void ExpectNoLoss() const {
    const Verdict verdict = Judge(folder_, folder_.hurt());
    EXPECT_EQ(verdict.kind, Verdict::kRepairedWhole);
    EXPECT_THAT(verdict.losses, IsEmpty());
  }

  CrashedFolder folder_;
};

TEST_F(DamageTest, AWrongLengthNearTheEndOfTheLogIsNotTakenForATornWrite) {
  Flip(folder_.log(), LastRecords().end()[-3] + 5, 0x10);
  ExpectLossOfTheLast(3);
}

TEST_F(DamageTest, ALogThatIsCutBetweenRecordsIsMissed) {
  fs::resize_file(folder_.log(), LastRecords().end()[-2]);
  ExpectLossOfTheLast(2);
}

// RocksDB takes this type for the start of an older log's leftovers.
TEST_F(DamageTest, AWrongTypeInTheLogIsNotTakenForItsEnd) {
  Flip(folder_.log(), LastRecords().end()[-3] + 6, 0x04);
  ExpectLossOfTheLast(3);
}

TEST_F(DamageTest, ALogThatIsGoneIsMissed) {
  fs::remove(folder_.log());
  ExpectLossOfTheLast(CrashedFolder::kLogged);
}

TEST_F(DamageTest, TheWritesAfterAGapInTheLogAreSaved) {
  Flip(folder_.log(), 100);
  const Verdict verdict = Judge(folder_, folder_.hurt());
  EXPECT_THAT(verdict.losses, ElementsAre(StartsWith("3 writes made after")));
  EXPECT_FALSE(verdict.facts.contains("hurt/0600"));
  for (const char* key : {"hurt/0601", "hurt/0602", "hurt/0603"}) EXPECT_EQ(verdict.facts.at(key), AllFacts().at(key));
}

TEST_F(DamageTest, ATornRecordThatWasNeverAcknowledgedIsNoDamage) {
  const std::string log = ReadFile(folder_.log());
  const std::string record = log.substr(LastRecords().back());
  for (const std::string& tail :
       {record.substr(0, 3), record.substr(0, 50), record.substr(0, 50) + std::string(999, 0)}) {
    const CrashedFolder folder;
    std::ofstream(folder.log(), std::ios::app) << tail;
    std::ofstream(folder.hurt() / "half.cache") << "half";
    EXPECT_EQ(Judge(folder, folder.hurt()).kind, Verdict::kHarmless);
  }
}

TEST_F(DamageTest, ABadBlockOfPointsCostsOnlyItsOwn) {
  Flip(folder_.table(1), 80'000);
  const Verdict verdict = Judge(folder_, folder_.hurt());
  EXPECT_THAT(verdict.losses, ElementsAre(StartsWith("points with ids after")));
  // A block of 32 KiB holds about 120.
  EXPECT_THAT(AllFacts().size() - verdict.facts.size(), ::testing::AllOf(::testing::Gt(80), ::testing::Le(125)));
  // These are in its range, and a later table and the log have them.
  for (const char* key : {"hurt/0255", "hurt/0259"}) EXPECT_EQ(verdict.facts.at(key), AllFacts().at(key));
}

TEST_F(DamageTest, TheLossOfTheTableWithTheSettingsCostsNoPoint) {
  fs::remove(folder_.table(0));
  EXPECT_EQ(Judge(folder_, folder_.hurt()).kind, Verdict::kRepairedWhole);
}

TEST_F(DamageTest, ADamagedManifestCostsNothing) {
  Flip(Named(folder_.hurt(), "MANIFEST").at(0), 20);
  ExpectNoLoss();
}

TEST_F(DamageTest, AMissingCurrentCostsNothing) {
  fs::remove(folder_.hurt() / "CURRENT");
  ExpectNoLoss();
}

TEST_F(DamageTest, WithNoRecordLeftACollectionIsLeftAsItIs) {
  for (const fs::path& table : Named(folder_.hurt(), ".sst")) fs::remove(table);
  fs::remove(folder_.log());
  EXPECT_EQ(Judge(folder_, folder_.hurt()).kind, Verdict::kBeyondRepair);
}

TEST_F(DamageTest, LostAliasesCanBeSetAnew) {
  for (const fs::path& table : Named(folder_.aliases(), ".sst")) Flip(table, 10);
  EXPECT_THAT(Judge(folder_, folder_.aliases()).losses, ::testing::Contains("every alias"));
  const auto subject = CatalogIn(folder_.path(), {}).value();
  EXPECT_EQ(subject->Send(As<v1::SetAliasRequest>("alias: 'to-hurt' collection: 'hurt'")), absl::OkStatus());
}

TEST(RepairTest, APowerCutAtAnyStepLeavesTheOriginalOrBoth) {
  // The steps that matter most are the last, so it counts back from there.
  size_t steps = SIZE_MAX / 2;
  for (size_t back = 0; back < steps; back += back < 8 ? 1 : 25) {
    SCOPED_TRACE(back);
    const CrashedFolder folder;
    const fs::path hurt = folder.hurt();
    fs::remove(hurt / "CURRENT");
    const Files damaged = FilesIn(hurt);
    FaultyDisk disk(folder.root(), back);
    const RocksSettings settings{.env = disk.settings().env};
    const auto repair = [&] {
      return Repair(*OpenRocksStore(folder.path(), settings).value(), hurt.stem(), [](const Repairs& /*told*/) {}).ok();
    };
    disk.DieAfter(std::max<size_t>(steps - back, 3));
    const bool is_done = repair();
    if (back == 0) steps = disk.steps();
    disk.LosePower();
    if (!Examine(*OpenRocksStore(folder.path(), settings).value(), hurt.stem()).ok()) {
      ASSERT_FALSE(is_done);
      ASSERT_TRUE(repair());
    }
    EXPECT_TRUE(FilesIn(hurt.string() + "-damaged-1") == damaged);
    EXPECT_EQ(Differences(AllFacts(), CatalogIn(folder.path(), settings).value()->ReadAll().value()), "");
  }
}

}  // namespace
}  // namespace knn::testing
