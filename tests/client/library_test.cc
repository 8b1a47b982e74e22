#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <future>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cpp/batches.h"
#include "client/cpp/client.h"
#include "tests/client/lossy_relay.h"
#include "tests/harness/knnd.h"

namespace knn::client {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<float> RandomValues(size_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>()(random);
  return values;
}

template <typename Request>
Request Query(v1::Features features, int k) {
  Request request;
  request.set_collection("c");
  *request.mutable_query() = std::move(features);
  request.set_k(k);
  return request;
}

v1::UpsertPointsRequest Upsert(v1::Features features) {
  v1::UpsertPointsRequest request;
  request.set_collection("c");
  *request.mutable_features() = std::move(features);
  return request;
}

class LibraryTest : public ::testing::Test {
 protected:
  void CreateVectors(int dimensions, int default_k = 0) {
    v1::CollectionSpec spec;
    spec.mutable_vector()->set_dimensions(dimensions);
    spec.set_default_k(default_k);
    ASSERT_TRUE(client_.CreateCollection("c", spec).ok());
  }

  // Points at 0, 1, 2 and so on, with that number as their label and twice it as their target.
  void CreateLine(int count, int default_k = 0) {
    CreateVectors(1, default_k);
    v1::UpsertPointsRequest request = Upsert(Vectors({}, 1));
    for (int i = 0; i < count; ++i) {
      request.mutable_features()->mutable_vectors()->add_values(i);
      v1::Point& point = *request.add_points();
      point.set_id(std::to_string(i));
      point.set_label(std::to_string(i));
      point.add_targets(2 * i);
    }
    ASSERT_TRUE(client_.UpsertPoints(request).ok());
  }

  void CreateTable(int columns) {
    v1::CollectionSpec spec;
    for (int i = 0; i < columns; ++i) spec.mutable_table()->add_columns()->set_name("x" + std::to_string(i));
    ASSERT_TRUE(client_.CreateCollection("c", spec).ok());
  }

  uint64_t PointCount() { return client_.GetCollection("c").value().point_count(); }

  testing::Knnd server_;
  Client client_{{.address = server_.address()}};
};

TEST_F(LibraryTest, ManagesCollections) {
  CreateVectors(2);
  EXPECT_EQ(client_.ListCollections().value().at(0).name(), "c");
  EXPECT_TRUE(client_.WaitCollection("c").value().settled());
  EXPECT_TRUE(client_.DeleteCollection("c").ok());
  EXPECT_TRUE(absl::IsNotFound(client_.GetCollection("c").status()));
}

TEST_F(LibraryTest, PointsBeyondOneRequestGoOutAndComeBackWhole) {
  constexpr size_t kDimensions = 128;
  constexpr size_t kPoints = 10'000;
  CreateVectors(kDimensions);
  const std::vector<float> values = RandomValues(kPoints * kDimensions);
  const v1::UpsertPointsResponse stored = client_.UpsertPoints(Upsert(Vectors(values, kDimensions))).value();
  EXPECT_EQ(stored.inserted_count(), kPoints);

  std::vector<std::string> ids(stored.assigned_ids().begin(), stored.assigned_ids().end());
  ids.emplace_back("absent");
  const v1::GetPointsResponse got = client_.GetPoints("c", ids).value();
  EXPECT_THAT(got.missing_ids(), ElementsAre("absent"));
  std::vector<float> seen;
  const auto collect = [&](const v1::Point& point) {
    seen.insert(seen.end(), point.vector().values().begin(), point.vector().values().end());
    return absl::OkStatus();
  };
  for (const v1::Point& point : got.points()) collect(point).IgnoreError();
  EXPECT_TRUE(seen == values);
  seen.clear();
  EXPECT_TRUE(client_.ListPoints("c", collect).ok());
  EXPECT_TRUE(seen == values);
}

TEST_F(LibraryTest, SplitsByRowsWhereBytesWouldFit) {
  CreateVectors(1);
  const auto stored = client_.UpsertPoints(Upsert(Vectors(RandomValues(100'001), 1))).value();
  const std::vector<std::string> ids(stored.assigned_ids().begin(), stored.assigned_ids().end());
  EXPECT_EQ(client_.DeletePoints("c", ids).value(), 100'001);
}

TEST_F(LibraryTest, SplitsSparselyWrittenRowsByCells) {
  CreateTable(2'000);
  v1::UpsertPointsRequest request;
  request.set_collection("c");
  for (int i = 0; i < 2'200; ++i) *request.add_points()->mutable_row() = Row({{"x0", 1.0}}).row();
  EXPECT_EQ(client_.UpsertPoints(request).value().inserted_count(), 2'200);
}

TEST_F(LibraryTest, AMillionHitsMatchABruteForce) {
  constexpr int kPoints = 1'200;
  constexpr int kK = 1'000;
  CreateLine(kPoints, kK);
  std::vector<float> queries = RandomValues(1'001);
  for (float& query : queries) query *= kPoints;
  const v1::SearchResponse reply = client_.Search(Query<v1::SearchRequest>(Vectors(queries, 1), 0)).value();
  EXPECT_TRUE(reply.basis().exact());
  ASSERT_EQ(reply.batch().counts_size(), queries.size());

  NeighborReader reader(reply.batch());
  for (const double query : queries) {
    std::vector<double> distances(kPoints);
    for (int i = 0; i < kPoints; ++i) distances[i] = std::abs(i - query);
    std::sort(distances.data(), distances.data() + kPoints);
    const std::span<const Hit> hits = reader.Next();
    ASSERT_EQ(hits.size(), kK);
    for (const int rank : {0, 1, kK / 2, kK - 1}) {
      ASSERT_DOUBLE_EQ(hits[rank].distance, distances[rank]);
      ASSERT_DOUBLE_EQ(std::abs(std::stoi(std::string(hits[rank].id)) - query), distances[rank]);
    }
  }
}

TEST_F(LibraryTest, JoinsTheVotesAndAveragesOfALargeBatch) {
  CreateLine(5'000);
  std::vector<float> queries(9'000);
  for (size_t i = 0; i < queries.size(); ++i) queries[i] = i * 7 % 5'000;
  const auto votes = client_.Classify(Query<v1::ClassifyRequest>(Vectors(queries, 1), 1)).value().batch();
  const auto means = client_.OpenRegressStream().Ask(Query<v1::RegressRequest>(Vectors(queries, 1), 1)).value().batch();
  ASSERT_EQ(votes.label_indexes_size(), queries.size());
  ASSERT_EQ(means.values_size(), queries.size());
  EXPECT_EQ(votes.labels_size(), 5'000);
  for (size_t i = 0; i < queries.size(); ++i) {
    ASSERT_EQ(std::stoi(votes.labels(votes.label_indexes(i))), queries[i]);
    ASSERT_EQ(means.values(i), 2 * queries[i]);
  }
}

TEST_F(LibraryTest, NumbersImputedQueriesAcrossTheWholeBatch) {
  CreateTable(1);
  v1::Features rows;
  v1::ColumnValues& column = *rows.mutable_rows()->add_columns();
  column.set_name("x0");
  column.mutable_numbers()->Resize(9'000, 3);
  column.add_missing(1);
  column.add_missing(8'999);
  ASSERT_TRUE(client_.UpsertPoints(Upsert(rows)).ok());
  const v1::Basis basis = client_.Search(Query<v1::SearchRequest>(rows, 1)).value().basis();
  ASSERT_EQ(basis.imputed_size(), 1);
  EXPECT_THAT(basis.imputed(0).queries(), ElementsAre(1, 8'999));
}

TEST_F(LibraryTest, AStreamAnswersInTurnAndEndsAtAnError) {
  CreateLine(10);
  ClassifyStream stream = client_.OpenClassifyStream();
  EXPECT_EQ(stream.Ask(Query<v1::ClassifyRequest>(Vector({{3.2F}}), 1)).value().label(), "3");
  EXPECT_EQ(stream.Ask(Query<v1::ClassifyRequest>(Vector({{7.9F}}), 1)).value().label(), "8");
  const absl::Status wrong_length = stream.Ask(Query<v1::ClassifyRequest>(Vector({{1, 2}}), 1)).status();
  EXPECT_TRUE(absl::IsInvalidArgument(wrong_length));
  EXPECT_EQ(stream.Ask(Query<v1::ClassifyRequest>(Vector({{1}}), 1)).status(), wrong_length);
}

TEST_F(LibraryTest, RefusesMalformedCallsBeforeStoringAnything) {
  CreateVectors(128);
  v1::UpsertPointsRequest request = Upsert(Vectors(RandomValues(10'000 * 128), 128));
  for (int i = 0; i < 9'999; ++i) request.add_points();
  EXPECT_THAT(client_.UpsertPoints(request).status().ToString(), HasSubstr("9999 points but 10000 rows"));
  request.add_points()->set_label("caf\xe9");
  EXPECT_THAT(client_.UpsertPoints(request).status().ToString(), HasSubstr("points[9999].label is not valid UTF-8"));
  EXPECT_TRUE(absl::IsInvalidArgument(client_.UpsertPoints(Upsert(Vectors({{1, 2, 3}}, 128))).status()));
  EXPECT_EQ(PointCount(), 0);
}

TEST_F(LibraryTest, ARetryAfterALostReplyStoresEachPointOnce) {
  CreateVectors(1);
  const testing::LossyRelay relay(server_.address(), "000000000001", testing::LossyRelay::Afterwards::kServe);
  const Client patient({.address = relay.address(), .retry_for = absl::Seconds(30)});
  EXPECT_EQ(patient.UpsertPoints(Upsert(Vectors({{1, 2}}, 1))).value().inserted_count(), 2);
  EXPECT_TRUE(relay.lost());
  EXPECT_EQ(PointCount(), 2);
}

TEST_F(LibraryTest, ASplitCallCanBeRepeatedUnderItsRequestId) {
  CreateVectors(128);
  v1::UpsertPointsRequest request = Upsert(Vectors(RandomValues(10'000 * 128), 128));
  request.set_request_id(NewRequestId());
  EXPECT_TRUE(client_.UpsertPoints(request).ok());
  EXPECT_TRUE(client_.UpsertPoints(request).ok());
  EXPECT_EQ(PointCount(), 10'000);
}

TEST_F(LibraryTest, ThePartsOfACallApplyInOrderAndNoneAfterOneThatFails) {
  constexpr size_t kWidth = 4096;
  CreateVectors(kWidth);
  std::vector<float> values(1500 * kWidth);
  for (size_t row = 0; row < 1500; ++row) values[row * kWidth] = row;
  v1::UpsertPointsRequest request;
  request.set_collection("c");
  const v1::UpsertPointsResponse reply = client_.UpsertPoints(request, values, kWidth).value();
  ASSERT_EQ(reply.assigned_ids_size(), 1500);
  for (const int row : {0, 254, 255, 256, 900, 1499}) {
    const std::string id = absl::StrFormat("%012d", row);
    EXPECT_EQ(reply.assigned_ids(row), id);
    EXPECT_EQ(client_.GetPoints("c", {&id, 1}).value().points(0).vector().values(0), row);
  }

  // A request holds 255 of these rows.
  values[600 * kWidth] = NAN;
  EXPECT_THAT(client_.UpsertPoints(request, values, kWidth).status().ToString(),
              HasSubstr("after 510 points were stored"));
  EXPECT_EQ(PointCount(), 1500 + 510);
  EXPECT_EQ(client_.UpsertPoints(request, std::span(values).first(kWidth), kWidth).value().inserted_count(), 1);
  EXPECT_THAT(client_.UpsertPoints(request, values, 7).status().ToString(), HasSubstr("not a whole number of vectors"));
}

TEST_F(LibraryTest, ACallWaitsOutARestart) {
  CreateLine(3);
  server_.Kill();
  const Client patient({.address = server_.address(), .retry_for = absl::Seconds(60)});
  auto pending = std::async(std::launch::async, [&] { return patient.GetCollection("c"); });
  auto streamed = std::async(
      std::launch::async, [&] { return patient.OpenSearchStream().Ask(Query<v1::SearchRequest>(Vector({{2}}), 1)); });
  server_.Restart();
  EXPECT_EQ(streamed.get().value().neighbors(0).distance(), 0);
  EXPECT_EQ(pending.get().value().point_count(), 3);
}

TEST_F(LibraryTest, TheTimeoutEndsTheRetriesToAServerThatIsDown) {
  server_.Kill();
  const Client client({.address = server_.address(), .timeout = absl::Seconds(1), .retry_for = absl::Hours(1)});
  const absl::Time start = absl::Now();
  EXPECT_THAT(client.ListCollections().status().ToString(), HasSubstr(server_.address()));
  EXPECT_GE(absl::Now() - start, absl::Milliseconds(900));
  EXPECT_LT(absl::Now() - start, absl::Seconds(3));
}

TEST_F(LibraryTest, TheTimeoutEndsAWaitForAServerThatHangs) {
  const Client client({.address = server_.address(), .timeout = absl::Milliseconds(200)});
  kill(server_.pid(), SIGSTOP);
  EXPECT_TRUE(absl::IsDeadlineExceeded(client.GetCollection("c").status()));
  EXPECT_TRUE(
      absl::IsDeadlineExceeded(client.OpenSearchStream().Ask(Query<v1::SearchRequest>(Vector({{1}}), 1)).status()));
}

}  // namespace
}  // namespace knn::client
