// Backups that were damaged, and ones whose checksums are right but whose contents are not.
#include <cmath>
#include <functional>

#include "knn/v1/limits.h"
#include "tests/core/backup_rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using absl::StatusCode;

// The records of a backup, to be changed and written anew.
struct Records {
  explicit Records(std::string_view bytes) {
    const auto next = [&]() -> absl::StatusOr<std::string_view> { return std::exchange(bytes, {}); };
    BackupReader reader(next);
    Must(reader.ReadStart());
    Must(reader.Read(head));
    Must(reader.Read(fit));
    Must(reader.Read(batches.emplace_back()));
  }

  // What the writer hands over for each record.
  std::vector<std::string> Parts(uint32_t version = kBackupVersion) const {
    std::vector<std::string> parts;
    const auto keep = [&](std::string_view part) {
      parts.emplace_back(part);
      return absl::OkStatus();
    };
    BackupWriter writer(keep, version);
    Must(writer.Write(head));
    Must(writer.Write(fit));
    for (const v1::UpsertPointsRequest& batch : batches) Must(writer.Write(batch));
    return parts;
  }

  std::string Bytes(uint32_t version = kBackupVersion) const {
    std::string bytes;
    for (const std::string& part : Parts(version)) bytes += part;
    return bytes;
  }

  v1::Point& point(int row) { return *batches[0].mutable_points(row); }
  v1::ColumnValues& column(int feature) {
    return *batches[0].mutable_features()->mutable_rows()->mutable_columns(feature);
  }
  v1::FeatureFit& feature(int feature) { return *fit.mutable_features(feature); }

  // Adds a record with one more point of a table.
  void AddRow(const std::string& id, const std::vector<Cell>& cells = {}) {
    batches.push_back(UpsertOf({RowPoint(id, cells)}));
    head.set_point_count(head.point_count() + 1);
  }

  store::v1::BackupHead head;
  v1::Fit fit;
  std::vector<v1::UpsertPointsRequest> batches;
};

class BackupRefusalTest : public ::testing::Test {
 protected:
  BackupRefusalTest() {
    for (int i = 10; i < 30; ++i) rig_.Upsert({RandomRow(std::to_string(i), random_)});
    rig_.Settle();
  }

  Records Sound() { return Records(BackupOf(rig_.collection())); }

  // Checks that a refusal leaves nothing.
  absl::Status Refusal(std::string_view bytes) {
    absl::Status status = Restore(rig_.catalog(), "copy", bytes, 1 + random_() % 2000);
    ExpectNothingLeft();
    return status;
  }

  void ExpectNothingLeft() {
    EXPECT_EQ(rig_.catalog().Find("copy").status().code(), StatusCode::kNotFound);
    EXPECT_EQ(rig_.store().List()->size(), 1);
    EXPECT_EQ(rig_.store().draft_count(), 0);
  }

  void ExpectRefused(const std::string& words, const std::function<void(Records&)>& change) {
    Records records = Sound();
    change(records);
    EXPECT_THAT(Refusal(records.Bytes()), IsInvalid(words));
  }

  Random random_{2};
  Rig rig_{MixedTableSpec()};
};

TEST_F(BackupRefusalTest, AChangeOrACutAtEveryByte) {
  Records records = Sound();
  records.AddRow("a");
  const std::string bytes = records.Bytes();
  for (size_t at = 0; at < bytes.size(); ++at) {
    SCOPED_TRACE(at);
    std::string changed = bytes;
    changed[at] ^= static_cast<char>(1 + random_() % 255);
    ASSERT_THAT(Refusal(changed), IsInvalid("damaged"));
    ASSERT_THAT(Refusal(bytes.substr(0, at)), IsInvalid(at == 0 ? "empty" : "cut off after " + std::to_string(at)));
  }
  EXPECT_EQ(Restore(rig_.catalog(), "copy", bytes, 1), absl::OkStatus());
}

TEST_F(BackupRefusalTest, RecordsOutOfPlacePaddingAndOtherFormats) {
  Records records = Sound();
  for (const char* id : {"a", "b"}) records.AddRow(id);
  const std::vector<std::string> parts = records.Parts();
  const std::string start = parts[0] + parts[1] + parts[2];
  EXPECT_THAT(Refusal(start + parts[4] + parts[3]), IsInvalid("damaged"));
  EXPECT_THAT(Refusal(start + parts[3] + parts[3]), IsInvalid("damaged"));
  EXPECT_THAT(Refusal(start + parts[4]), IsInvalid("damaged"));
  EXPECT_THAT(Refusal(records.Bytes() + '\0'), IsInvalid("but more follow"));
  EXPECT_THAT(Refusal(records.Bytes() + records.Bytes()), IsInvalid("but more follow"));
  EXPECT_THAT(Refusal("id,x\n1,2\n"), IsInvalid("not a knn backup"));
  EXPECT_THAT(Refusal(records.Bytes(kBackupVersion + 1)),
              HasError(StatusCode::kFailedPrecondition, "format version 2"));
  // The end of another backup, whose records have the same sizes.
  records.column(0).set_numbers(0, 123);
  EXPECT_THAT(Refusal(start + records.Parts()[3] + records.Parts()[4]), IsInvalid("damaged"));
}

TEST_F(BackupRefusalTest, ASpecOrCountersThatNoServerCouldHave) {
  ExpectRefused("names no features", [](Records& r) { r.head.clear_spec(); });
  ExpectRefused("default_k", [](Records& r) { r.head.mutable_spec()->set_default_k(limits::kMaxK + 1); });
  ExpectRefused("does not know", [](Records& r) { r.head.mutable_spec()->MergeFromString("\xF8\x07\x01"); });
  ExpectRefused("next id", [](Records& r) { r.head.mutable_progress()->set_next_id(UINT64_MAX); });
  ExpectRefused("number of writes", [](Records& r) { r.head.mutable_progress()->set_sequence(UINT64_MAX); });
  ExpectRefused("no writes", [](Records& r) { r.head.clear_progress(); });
  ExpectRefused("number of points", [](Records& r) { r.head.set_point_count(UINT64_MAX); });
  ExpectRefused("more than its 19 points", [](Records& r) { r.head.set_point_count(19); });
  ExpectRefused("cut off", [](Records& r) { r.head.set_point_count(21); });
  ExpectRefused("hash tables' memory", [](Records& r) {
    *r.head.mutable_spec()->mutable_index() = Text{"lsh { tables: 100 }"};
    r.head.set_point_count(100'000'000);
  });
}

TEST_F(BackupRefusalTest, AFitThatDoesNotSuitTheSpec) {
  ExpectRefused("5 features; the spec has 6", [](Records& r) { r.fit.mutable_features()->RemoveLast(); });
  ExpectRefused("0 features", [](Records& r) { r.fit.clear_features(); });
  ExpectRefused("take none", [](Records& r) { *r.head.mutable_spec() = Text{"vector { dimensions: 6 }"}; });
  ExpectRefused("version is 21", [](Records& r) { r.fit.set_version(21); });
  ExpectRefused("does not know", [](Records& r) { r.feature(0).MergeFromString("\xF8\x07\x01"); });
  ExpectRefused("the width 0", [](Records& r) { r.feature(0).set_width(0); });
  ExpectRefused("the center nan", [](Records& r) { r.feature(2).set_center(NAN); });
  ExpectRefused("the median is inf", [](Records& r) { r.feature(0).set_median(INFINITY); });
  ExpectRefused("its scaling cannot", [](Records& r) { r.head.mutable_spec()->set_scaling(v1::SCALING_NONE); });
  ExpectRefused("but has categories", [](Records& r) { r.feature(0).add_categories("x"); });
  ExpectRefused("does not come after", [](Records& r) { r.feature(1).add_categories("green"); });
  ExpectRefused("the limit is 1000", [](Records& r) {
    for (int i = 1000; i < 2000; ++i) r.feature(5).add_categories("x" + std::to_string(i));
  });
  ExpectRefused("1 values; expected 0", [](Records& r) { r.fit.add_whitening(1); });

  Must(rig_.TryAlter("metric { mahalanobis {} }"));
  ExpectRefused("the whitening has", [](Records& r) { r.fit.mutable_whitening()->RemoveLast(); });
  ExpectRefused("the whitening has", [](Records& r) { r.feature(5).add_categories("x"); });
  ExpectRefused("whitening is nan", [](Records& r) { r.fit.set_whitening(1, NAN); });
  ExpectRefused("diagonal", [](Records& r) { r.fit.set_whitening(2, 0); });
}

TEST_F(BackupRefusalTest, PointsThatARequestCouldNotHaveStored) {
  ExpectRefused("does not come after", [](Records& r) { r.point(0).clear_id(); });
  ExpectRefused("does not come after", [](Records& r) { r.point(1).set_id("10"); });
  ExpectRefused("from number 20 on cannot be restored: row 0: the id", [](Records& r) { r.AddRow("29"); });
  ExpectRefused("has 257 bytes", [](Records& r) { r.point(0).set_label(std::string(257, 'x')); });
  ExpectRefused("the weight is -1", [](Records& r) { r.point(0).set_weight(-1); });
  ExpectRefused("has no value", [](Records& r) { (*r.point(0).mutable_attributes())["a"]; });
  ExpectRefused("the value is inf", [](Records& r) { r.column(2).set_numbers(0, INFINITY); });
  ExpectRefused("expected 20 numbers", [](Records& r) { r.column(2).mutable_numbers()->RemoveLast(); });
  ExpectRefused("unknown level", [](Records& r) { r.AddRow("a", {{"grade", "top"}}); });
  ExpectRefused("has no points", [](Records& r) { r.batches[0].Clear(); });
  ExpectRefused("is not a knn.v1.UpsertPointsRequest", [](Records& r) { r.point(0).set_label("\xFF"); });
  ExpectRefused("categories; the limit is 1000", [](Records& r) {
    for (int i = 1000; i < 2000; ++i) r.AddRow("a" + std::to_string(i), {{"town", std::to_string(i)}});
  });
}

TEST_F(BackupRefusalTest, ARecordOverTheLimitBeforeItIsRead) {
  const std::string start = Sound().Bytes().substr(0, 16);
  // A size of 2^32 - 1, and the checksum that goes with it.
  EXPECT_THAT(Refusal(start + std::string("\xFF\xFF\xFF\xFF\x62\xF3\x80\x9E", 8)), IsInvalid("records is 4294967295"));
}

TEST_F(BackupRefusalTest, AFailingStoreSourceOrCaller) {
  const std::string bytes = Sound().Bytes();
  std::string_view rest = bytes;
  const auto failing = [&]() -> absl::StatusOr<std::string_view> {
    if (rest.empty()) return absl::AbortedError("gone");
    return std::exchange(rest, {});
  };
  EXPECT_EQ(rig_.catalog().Restore("copy", failing).status(), absl::AbortedError("gone"));
  ExpectNothingLeft();

  rest = bytes;
  const auto whole = [&]() -> absl::StatusOr<std::string_view> { return std::exchange(rest, {}); };
  EXPECT_EQ(rig_.catalog().Restore("copy", whole, [] { return true; }).status().code(), StatusCode::kCancelled);
  ExpectNothingLeft();

  rig_.store().set_fault(MemoryStore::Fault::kFailButKeep);
  EXPECT_EQ(Refusal(bytes).code(), StatusCode::kUnavailable);
}

TEST_F(BackupRefusalTest, TheMostExtremeFitsThatPassCanBeSearched) {
  const auto pick = [&](std::vector<double> values) { return values[random_() % values.size()]; };
  for (const std::string settings :
       {"metric { euclidean {} } index { kd_tree {} }", "index { lsh {} }", "metric { cosine {} } index { auto {} }",
        "metric { dot {} }", "metric { minkowski { p: 3 } } index { vp_tree {} }",
        "metric { mahalanobis {} } index { ball_tree {} }"}) {
    SCOPED_TRACE(settings);
    Must(rig_.TryAlter(settings));
    for (int round = 0; round < 20; ++round) {
      Records records = Sound();
      records.fit.set_frozen(true);
      for (const int feature : {0, 2, 3, 4}) {
        records.feature(feature).set_median(pick({-1e150, 0, 1e150}));
        records.feature(feature).set_center(pick({-4e150, 0, 4e150}));
        records.feature(feature).set_width(pick({5e-324, 1, 4e150}));
      }
      for (double& value : *records.fit.mutable_whitening()) value = pick({5e-324, 1, 1e150});
      Rig copy(Text{"tokens {}"});
      ReplaceWithBackup(copy, records.Bytes());
      EXPECT_EQ(copy.Search(RandomRow("", random_), 5).size(), 5);
    }
  }
}

}  // namespace
}  // namespace knn::testing
