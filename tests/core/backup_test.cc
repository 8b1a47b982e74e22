// What a restored collection has in common with the original.
#include "absl/strings/escaping.h"
#include "core/data/point_messages.h"
#include "knn/v1/limits.h"
#include "tests/core/backup_rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;

std::vector<std::string> Encoded(const std::vector<v1::Point>& points) {
  std::vector<std::string> encoded;
  encoded.reserve(points.size());
  for (const v1::Point& point : points) encoded.push_back(EncodeInKeyOrder(point));
  return encoded;
}

std::string SettingsOf(const Collection& collection) {
  const v1::Collection described = collection.Describe(/*in_full=*/true);
  return described.spec().DebugString() + described.fit().DebugString();
}

class BackupKindsTest : public ::testing::TestWithParam<std::string> {
 protected:
  static v1::CollectionSpec Spec() {
    v1::CollectionSpec spec = Text{GetParam() + " target_names: ['x', 'y'] default_k: 3"};
    if (spec.features_case() == v1::CollectionSpec::FEATURES_NOT_SET) spec.MergeFrom(MixedTableSpec());
    return spec;
  }

  std::vector<v1::Point> Draw(size_t count) {
    std::vector<v1::Point> points(count);
    for (v1::Point& point : points) {
      const std::string id = random_() % 4 == 0 ? "" : std::to_string(random_() % 300);
      point = spec_.has_table()    ? RandomRow(id, random_)
              : spec_.has_vector() ? RandomVector(id, Shape::kGaussian, spec_.vector().dimensions(), random_)
                                   : RandomDiscrete(id, spec_, Shape::kGaussian, random_);
      if (random_() % 2 == 0) point.set_label("猫" + std::to_string(random_() % 3));
      if (random_() % 3 == 0) point.MergeFrom(v1::Point(Text{"targets: [-0.1, 1e150] weight: 0"}));
      if (random_() % 3 == 0) (*point.mutable_attributes())["n"].set_integer((int64_t{1} << 53) + random_() % 2);
      if (random_() % 3 == 0) (*point.mutable_attributes())["t"].set_text("");
    }
    return points;
  }

  const v1::CollectionSpec spec_ = Spec();
  Random random_{1};
};

TEST_P(BackupKindsTest, KeepsEverythingAndGoesOnAsTheOriginalDoes) {
  // With no collection small, queries leave a stale fit as it is.
  const CollectionOptions options{.small_cells = 0, .background = false};
  Rig original(spec_, options);
  Rig copy(Text{"tokens {}"}, options);
  const auto expect_alike = [&] {
    const std::vector<v1::Point> queries = Draw(10);
    EXPECT_EQ(Encoded(copy.Dump()), Encoded(original.Dump()));
    EXPECT_EQ(SettingsOf(copy.collection()), SettingsOf(original.collection()));
    EXPECT_EQ(copy.Search(queries, {.k = 7}), original.Search(queries, {.k = 7}));
  };
  for (int round = 0; round < 4; ++round) {
    SCOPED_TRACE(round);
    ReplaceWithBackup(copy, BackupOf(original.collection()));
    expect_alike();
    const std::vector<v1::Point> points = Draw(100);
    EXPECT_EQ(copy.Upsert(points).DebugString(), original.Upsert(points).DebugString());
    for (Rig* rig : {&original, &copy}) rig->Settle();
    expect_alike();

    if (round == 1 && original.collection().snapshot()->space().fit().version() > 0) {
      Must(original.TryAlter("freeze_fit: true"));
    }
    // The next backup has a tail, deleted rows, and a last assigned id that no point shows.
    const v1::UpsertPointsResponse reply = original.Upsert(Draw(40));
    original.Delete({*reply.assigned_ids().rbegin(), points[0].id() + "1", "7"});
  }
}

INSTANTIATE_TEST_SUITE_P(Backup, BackupKindsTest,
                         ::testing::Values("vector { dimensions: 30 }",
                                           "vector { dimensions: 3 weights: [1, 0, 2] } scaling: SCALING_ROBUST",
                                           "vector { dimensions: 4 } metric { mahalanobis {} }", "index { kd_tree {} }",
                                           "metric { mahalanobis {} }", "metric { cosine {} } scaling: SCALING_MIN_MAX",
                                           "bits { length: 70 }", "text { length: 6 }", "sparse {}", "tokens {}"));

TEST(BackupTest, AnApproximateIndexComesBackWithTheSamePointsAndExactAnswers) {
  Random random(1);
  std::vector<v1::Point> points(3020);
  for (size_t i = 0; i < points.size(); ++i) points[i] = RandomVector(std::to_string(i), Shape::kGaussian, 16, random);
  const std::vector<v1::Point> queries(points.begin() + 3000, points.end());
  points.resize(3000);
  for (const std::string index : {"graph", "lsh"}) {
    SCOPED_TRACE(index);
    Rig original(Text{"vector { dimensions: 16 } index { " + index + " { recall: 0.5 } }"});
    original.Upsert(points);
    original.Settle();
    original.Delete({"7", "2999"});
    Rig copy(Text{"tokens {}"});
    ReplaceWithBackup(copy, BackupOf(original.collection()));
    const v1::Collection described = copy.collection().Describe(/*in_full=*/true);
    EXPECT_TRUE(index == "graph" ? described.has_graph() : described.has_lsh());
    EXPECT_EQ(SettingsOf(copy.collection()), SettingsOf(original.collection()));
    EXPECT_EQ(copy.Dump().size(), 2998);
    EXPECT_EQ(Encoded(copy.Dump()), Encoded(original.Dump()));
    const auto answers = copy.Search(queries, {.k = 10, .recall = 1});
    EXPECT_THAT(answers, ::testing::Each(::testing::SizeIs(10)));
    EXPECT_EQ(answers, original.Search(queries, {.k = 10, .recall = 1}));
  }
}

TEST(BackupTest, SplitsWhatOneRecordOrRequestCouldNotHold) {
  Rig many(Text{"bits { length: 1 } index { flat {} }"});
  v1::UpsertPointsRequest request;
  request.mutable_features()->mutable_bit_vectors()->set_length(1);
  request.mutable_features()->mutable_bit_vectors()->set_packed(std::string(limits::kRowsPerRequest, '\x80'));
  for (int i = 0; i < 2; ++i) Must(many.TryUpsert(request).status());

  Rig large(Text{"tokens {}"});
  v1::Point point;
  for (size_t i = 0; i < limits::kRequestBytes / 260; ++i) {
    point.mutable_tokens()->add_values(std::string(250, 'x') + std::to_string(i));
  }
  for (int i = 0; i < 3; ++i) large.Upsert({point});

  for (Rig* rig : {&many, &large}) {
    const std::string bytes = BackupOf(rig->collection());
    ASSERT_EQ(Restore(rig->catalog(), "copy", bytes, 777'777), absl::OkStatus());
    EXPECT_TRUE(BackupOf(**rig->catalog().Find("copy")) == bytes);
  }
}

TEST(BackupTest, ForgetsRequestIds) {
  Rig rig(Text{"vector { dimensions: 1 }"});
  rig.Upsert({VectorPoint("", {1})}, "once");
  ReplaceWithBackup(rig, BackupOf(rig.collection()));
  EXPECT_THAT(rig.Upsert({VectorPoint("", {1})}, "once").assigned_ids(), ElementsAre("000000000001"));
}

TEST(BackupTest, NeverTakesANameThatIsInUseEvenSinceItBegan) {
  Rig rig(Text{"vector { dimensions: 1 }"});
  const std::string empty = BackupOf(rig.collection());
  rig.Upsert({VectorPoint("a", {1})});
  Must(rig.catalog().SetAlias("alias", "c"));
  EXPECT_THAT(Restore(rig.catalog(), "c", empty), HasError(StatusCode::kAlreadyExists, "already exists"));
  EXPECT_THAT(Restore(rig.catalog(), "alias", empty), HasError(StatusCode::kAlreadyExists, "is an alias"));
  EXPECT_THAT(Restore(rig.catalog(), "../c", empty), IsInvalid("is not valid"));

  std::string_view rest = empty;
  const auto next = [&]() -> absl::StatusOr<std::string_view> {
    if (rest.empty()) Must(rig.catalog().Create("late", Text{"tokens {}"}).status());
    return std::exchange(rest, {});
  };
  EXPECT_EQ(rig.catalog().Restore("late", next).status().code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(rig.store().draft_count(), 0);
  rig.Restart();
  EXPECT_TRUE(rig.catalog().Find("late").value()->snapshot()->schema().spec().has_tokens());
  EXPECT_EQ(rig.Dump().size(), 1);
}

// Every later release must read these bytes.
TEST(BackupTest, ReadsFormatVersion1) {
  const std::string bytes = absl::HexStringToBytes(
      "894b4e4e42414b0a0100000005dca6fb4700000005b3f8460a0163123a12260a110a046d617373100121000000000000f03f0a110a0463"
      "6f6174100321000000000000f03f1a020a0022020a00280230053a020a004a001a0408011001200280dfd6862d000000452829cb080110"
      "021a1b0900000000000008401100000000000008401900000000000000401a0822046c6f6e67280130010121ac1e6700000092953bfe12"
      "2f0a0c30303030303030303030303022036361742a08000000000000004031000000000000e03f3a070a016e1202100712030a01621a2f"
      "222d0a180a046d6173731210000000000000f03f00000000000014400a110a04636f61741a046c6f6e671a00220101da7a31d6");
  Rig rig(Text{"tokens {}"});
  ReplaceWithBackup(rig, bytes);
  EXPECT_EQ(Encoded(rig.Dump()), Encoded({Text{R"(id: "000000000000" label: "cat" targets: 2 weight: 0.5
                             attributes { key: "n" value { integer: 7 } }
                             row { fields { key: "mass" value { number_value: 1 } }
                                   fields { key: "coat" value { string_value: "long" } } })"},
                                          RowPoint("b", {{"mass", 5.0}, {"coat", nullptr}})}));
  EXPECT_TRUE(rig.collection().snapshot()->space().fit().frozen());
  EXPECT_THAT(rig.Search(RowPoint("", {{"mass", 4.0}, {"coat", nullptr}}), 1), ElementsAre(Hit{"b", 0.5}));
  EXPECT_THAT(rig.Upsert({RowPoint("", {})}).assigned_ids(), ElementsAre("000000000001"));
}

}  // namespace
}  // namespace knn::testing
