// Calls beyond one request, for the features whose rows are not dense and for updates.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/cpp/batches.h"
#include "client/cpp/client.h"
#include "knn/v1/limits.h"
#include "tests/harness/knnd.h"
#include "tests/support/messages.h"

namespace knn::client {
namespace {

using testing::IsInvalid;
using testing::Must;
using testing::Text;

// Of 200 bytes, so that some thousands fill a request.
std::string LongName(int number) {
  std::string name = std::to_string(number);
  name.resize(200, '.');
  return name;
}

class LibraryKindsTest : public ::testing::Test {
 protected:
  void Create(const std::string& spec) { Must(client_.CreateCollection("c", Text{spec}).status()); }

  absl::StatusOr<v1::UpsertPointsResponse> Upsert(const v1::Features& features) {
    v1::UpsertPointsRequest request = Text{"collection: 'c'"};
    *request.mutable_features() = features;
    return client_.UpsertPoints(request);
  }

  absl::StatusOr<v1::SearchResponse> Nearest(const v1::Features& queries) {
    v1::SearchRequest request = Text{"collection: 'c' k: 1"};
    *request.mutable_query() = queries;
    return client_.Search(request);
  }

  // Stores distinct rows that need several requests, and expects each to find itself.
  void ExpectEachRowFindsItself(const v1::Features& batch, int rows) {
    ASSERT_GT(batch.ByteSizeLong(), limits::kRequestBytes);
    const v1::UpsertPointsResponse stored = Upsert(batch).value();
    ASSERT_EQ(stored.assigned_ids_size(), rows);
    const v1::SearchResponse reply = Nearest(batch).value();
    ASSERT_EQ(reply.batch().counts_size(), rows);
    NeighborReader reader(reply.batch());
    for (const std::string& id : stored.assigned_ids()) {
      const Hit hit = reader.Next()[0];
      ASSERT_EQ(hit.id, id);
      ASSERT_EQ(hit.distance, 0);
    }
  }

  // Points at 0, 2, 4 and so on, with long ids.
  void CreateLine(int count) {
    Create("vector { dimensions: 1 }");
    v1::UpsertPointsRequest request = Text{"collection: 'c'"};
    for (int i = 0; i < count; ++i) *request.add_points() = testing::VectorPoint(LongName(i), {2.0F * i});
    Must(client_.UpsertPoints(request).status());
  }

  testing::Knnd server_;
  Client client_{{.address = server_.address()}};
};

TEST_F(LibraryKindsTest, SplitsBitVectors) {
  constexpr int kRows = 600;
  constexpr int kRowBytes = 8'192;
  Create("bits { length: 65533 }");
  v1::Features batch = Text{"bit_vectors { length: 65533 }"};
  std::string& packed = *batch.mutable_bit_vectors()->mutable_packed();
  packed.resize(kRows * kRowBytes);
  for (int row = 0; row < kRows; ++row) packed[row * kRowBytes + row] = 1;
  ExpectEachRowFindsItself(batch, kRows);
}

TEST_F(LibraryKindsTest, SplitsStrings) {
  constexpr int kRows = 70;
  Create("text { length: 65536 }");
  v1::Features batch;
  for (int row = 0; row < kRows; ++row)
    batch.mutable_texts()->add_values(std::string(65'536, 'a').replace(row, 1, "é"));
  ExpectEachRowFindsItself(batch, kRows);
}

TEST_F(LibraryKindsTest, SplitsSparseVectorsByTheirOwnSizes) {
  constexpr int kRows = 50;
  Create("sparse {} metric { jaccard {} }");
  v1::Features batch;
  v1::SparseBatch& sparse = *batch.mutable_sparse_vectors();
  for (int row = 0; row < kRows; ++row) {
    sparse.add_counts(row < 45 ? row : 100'000);
    for (uint32_t i = 0; i < sparse.counts(row); ++i) {
      sparse.add_indices(4'000'000'000 + sparse.indices_size());
      sparse.add_values(1);
    }
  }
  ExpectEachRowFindsItself(batch, kRows);
}

TEST_F(LibraryKindsTest, SplitsTokenSetsByTheirOwnSizes) {
  constexpr int kRows = 50;
  Create("tokens {}");
  v1::Features batch;
  v1::TokenBatch& sets = *batch.mutable_token_sets();
  for (int row = 0; row < kRows; ++row) {
    sets.add_counts(row < 45 ? row : 5'000);
    for (uint32_t i = 0; i < sets.counts(row); ++i) sets.add_values(LongName(sets.values_size()));
  }
  ExpectEachRowFindsItself(batch, kRows);
}

TEST_F(LibraryKindsTest, SplitsQueriesByIdAndPlacesOneThatIsAbsent) {
  constexpr int kPoints = 5'000;
  CreateLine(kPoints);
  v1::Features ids;
  for (int i = 0; i < kPoints; ++i) ids.mutable_ids()->add_values(LongName(i));
  const v1::NeighborBatch batch = Nearest(ids).value().batch();
  EXPECT_THAT(batch.distances(), ::testing::AllOf(::testing::SizeIs(kPoints), ::testing::Each(2)));
  EXPECT_TRUE(batch.ids().ends_with(LongName(kPoints - 2)));
  ids.mutable_ids()->add_values("absent");
  EXPECT_THAT(Nearest(ids).status(), testing::HasError(absl::StatusCode::kNotFound, "counting from query"));
}

TEST_F(LibraryKindsTest, SplitsQueriesByIdByTheValuesThatTheyStandFor) {
  constexpr int kQueries = limits::kValuesByIds / limits::kDimensions + 1;
  Create("vector { dimensions: 65536 }");
  const std::string id = Upsert(Vectors(std::vector<float>(2 * 65'536), 65'536)).value().assigned_ids(0);
  v1::Features ids;
  for (int i = 0; i < kQueries; ++i) ids.mutable_ids()->add_values(id);
  EXPECT_EQ(Nearest(ids).value().batch().distances_size(), kQueries);
}

TEST_F(LibraryKindsTest, SplitsUpdatesAndCountsEachPointOnce) {
  CreateLine(3);
  v1::UpdatePointsRequest request = Text{"collection: 'c'"};
  request.set_request_id(NewRequestId());
  for (int i = 0; i < 30'000; ++i) {
    v1::PointUpdate& update = *request.add_updates();
    update.set_id(LongName(i % 2));
    update.set_weight(i);
  }
  const auto weight = [&] { return client_.GetPoints("c", {{LongName(1)}}).value().points(0).weight(); };
  EXPECT_EQ(client_.UpdatePoints(request).value(), 2);
  EXPECT_EQ(weight(), 29'999);

  Must(client_.UpdatePoints(Text{"collection: 'c' updates { id: '" + LongName(1) + "' weight: 7 }"}).status());
  EXPECT_EQ(client_.UpdatePoints(request).value(), 2);
  EXPECT_EQ(weight(), 7);

  request.clear_request_id();
  request.mutable_updates(29'999)->set_id("absent");
  EXPECT_THAT(client_.UpdatePoints(request).status(),
              testing::HasError(absl::StatusCode::kNotFound, "updates were applied"));
}

TEST_F(LibraryKindsTest, AnUpdateThatFitsOneRequestIsAllOrNothing) {
  Create("vector { dimensions: 1 }");
  const v1::UpsertPointsResponse stored = Upsert(Vectors(std::vector<float>(5'000), 1)).value();
  v1::UpdatePointsRequest request = Text{"collection: 'c'"};
  for (const std::string& id : stored.assigned_ids()) *request.add_updates() = Text{"label: 'new' id: '" + id + "'"};
  *request.add_updates() = Text{"id: 'absent' label: 'new'"};
  EXPECT_THAT(client_.UpdatePoints(request).status(), testing::HasError(absl::StatusCode::kNotFound, "absent"));
  EXPECT_EQ(client_.GetCollection("c").value().labeled_count(), 0);
  request.mutable_updates()->RemoveLast();
  EXPECT_EQ(client_.UpdatePoints(request).value(), 5'000);
  EXPECT_EQ(client_.GetCollection("c").value().labeled_count(), 5'000);
}

TEST_F(LibraryKindsTest, ARepeatedDeleteSparesWhatWasStoredMeanwhile) {
  const v1::UpsertPointsRequest point = Text{"collection: 'c' points { id: 'a' vector { values: 1 } label: 'l' }"};
  const std::vector<std::function<absl::StatusOr<uint64_t>()>> deletes = {
      [&] { return client_.DeletePoints("c", {{"a"}}, "by id"); }, [&] { return client_.DeleteAllPoints("c", "all"); },
      [&] { return client_.DeleteMatchingPoints("c", Text{"label: true equals { text: 'l' }"}, "by filter"); }};
  Create("vector { dimensions: 1 }");
  for (const auto& remove : deletes) {
    for (const uint64_t left : {0, 1}) {
      Must(client_.UpsertPoints(point).status());
      EXPECT_EQ(remove().value(), 1);
      EXPECT_EQ(client_.GetCollection("c").value().point_count(), left);
    }
  }
}

TEST_F(LibraryKindsTest, RefusesABatchWhoseArraysDisagree) {
  const std::vector<std::pair<std::string, std::string>> batches = {
      {"bit_vectors { length: 9 packed: 'abc' }", "3 bytes is not a whole number of vectors of 2 bytes"},
      {"bit_vectors { packed: 'a' }", "vectors of 0 bytes"},
      {"sparse_vectors { counts: [2] indices: [1, 2] values: [1] }", "2 indices but 1 values"},
      {"sparse_vectors { counts: [4294967295, 2] indices: [1] values: [1] }", "add up to 4294967297"},
      {"token_sets { counts: [1] values: ['a', 'b'] }", "add up to 1, but it has 2 tokens"},
  };
  for (const auto& [batch, words] : batches) {
    EXPECT_THAT(Upsert(Text{batch}).status(), IsInvalid(words));
    EXPECT_THAT(Nearest(Text{batch}).status(), IsInvalid(words));
  }
  v1::Features tokens = Text{"token_sets { counts: [1] }"};
  tokens.mutable_token_sets()->add_values("caf\xe9");
  EXPECT_THAT(Upsert(tokens).status(), IsInvalid("token_sets.values[0] is not valid UTF-8"));
}

}  // namespace
}  // namespace knn::client
