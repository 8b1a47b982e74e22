// What a caller sees with nothing but generated stubs and gRPC's default settings.
#include "knn/v1/limits.h"
#include "tests/server/vitals.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;

class ProtocolTest : public StubFixture, public ::testing::Test {
 protected:
  ProtocolTest() {
    Create(Text{"vector { dimensions: 2 }"});
    Upsert({VectorPoint("a", {0, 0}, "x"), VectorPoint("b", {3, 4}, "y")});
  }
};

TEST_F(ProtocolTest, ReportsItsHealth) { EXPECT_TRUE(IsHealthy(*channel_)); }

TEST_F(ProtocolTest, ABadSecondRowStoresNothing) {
  for (const std::string values : {"[1]", "[1, nan]", "[inf, 1]"}) {
    const Text request{"collection: 'c' points { vector { values: [1, 1] } } points { vector { values: " + values +
                       " } }"};
    EXPECT_THAT(Call(&Points::UpsertPoints, request).status(), IsInvalid("row 1"));
  }
  EXPECT_EQ(Count(), 2);
}

TEST_F(ProtocolTest, ADeleteMustSayWhat) {
  EXPECT_THAT(Call(&Points::DeletePoints, Text{"collection: 'c'"}).status(), IsInvalid("no ids"));
  EXPECT_THAT(Call(&Points::DeletePoints, Text{"collection: 'c' ids: ['a', '']"}).status(), IsInvalid("row 1"));
  EXPECT_THAT(Call(&Points::DeletePoints, Text{"collection: 'c' ids: 'a' all: true"}).status(), IsInvalid("only one"));
  EXPECT_THAT(Call(&Points::DeletePoints, Text{"collection: 'c' filter {}"}).status(), IsInvalid("filter is empty"));
  EXPECT_EQ(Count(), 2);
  EXPECT_EQ(Call(&Points::DeletePoints, Text{"collection: 'c' all: true"}).value().deleted_count(), 2);
}

TEST_F(ProtocolTest, ABadQueryNamesItsCause) {
  const auto classify = [&](const std::string& fields) { return Call(&Queries::Classify, Text{fields}).status(); };
  const std::string good = "collection: 'c' query { vector { values: [1, 1] } } ";
  EXPECT_THAT(classify(""), IsInvalid("set collection"));
  EXPECT_THAT(classify("collection: 'other'"), HasError(StatusCode::kNotFound, "\"other\""));
  EXPECT_THAT(classify("collection: 'c'"), IsInvalid("no features"));
  EXPECT_THAT(classify("collection: 'c' query { vector { values: 1 } }"),
              IsInvalid("1 dimensions; the collection has 2"));
  EXPECT_THAT(classify("collection: 'c' query { vector { values: [1, nan] } }"), IsInvalid("dimension 1"));
  EXPECT_THAT(classify(good + "k: 2147483647"), IsInvalid("k is 2147483647; expected 1 to 10000"));
  EXPECT_THAT(classify(good + "weighting { gaussian { sigma: -1 } }"), IsInvalid("sigma is -1"));
  EXPECT_THAT(classify(good + "class_weights { key: 'x' value: nan }"), IsInvalid("class \"x\""));
  EXPECT_THAT(classify(good + "class_weights { key: 'x' value: 1 } balanced: true"), IsInvalid("not both"));
  EXPECT_THAT(classify(good + "radius: -1"), IsInvalid("radius is -1"));
  EXPECT_THAT(classify(good + "radius: nan"), IsInvalid("radius is nan"));
  EXPECT_THAT(classify(good + "filter { column: 'x' equals { number: 1 } }"), IsInvalid("holds vectors"));
  EXPECT_THAT(classify(good + "tie_break: 9"), IsInvalid("tie_break 9"));
  EXPECT_THAT(classify("collection: '" + std::string(100'000, 'n') + "'"), HasError(StatusCode::kNotFound, "nnn..."));
}

TEST_F(ProtocolTest, RefusesRequestsOverTheLimits) {
  const auto vectors = [](size_t count) {
    v1::Features features = Text{"vectors { dimensions: 2 }"};
    features.mutable_vectors()->mutable_values()->Resize(2 * count, 1);
    return features;
  };
  v1::UpsertPointsRequest upsert = Text{"collection: 'c'"};
  *upsert.mutable_features() = vectors(600'000);
  EXPECT_THAT(Call(&Points::UpsertPoints, upsert).status(), HasError(StatusCode::kResourceExhausted, "4194304"));
  *upsert.mutable_features() = vectors(100'001);
  EXPECT_THAT(Call(&Points::UpsertPoints, upsert).status(), IsInvalid("the limit is 100000"));
  v1::SearchRequest search = Text{"collection: 'c' k: 1000"};
  *search.mutable_query() = vectors(1001);
  EXPECT_THAT(Call(&Queries::Search, search).status(), IsInvalid("queries times k is 1001000"));
  EXPECT_EQ(Count(), 2);
}

TEST_F(ProtocolTest, ListsInPages) {
  const v1::ListPointsResponse first = Call(&Points::ListPoints, Text{"collection: 'c' page_size: 1"}).value();
  const v1::ListPointsResponse second =
      Call(&Points::ListPoints, Text{"collection: 'c' page_token: '" + first.next_page_token() + "'"}).value();
  ASSERT_EQ(first.points_size() * second.points_size(), 1);
  EXPECT_EQ(first.points(0).id() + second.points(0).id() + second.next_page_token(), "ab");
  EXPECT_THAT(Call(&Points::ListPoints, Text{"collection: 'c' page_token: '?'"}).status(), IsInvalid("page_token"));

  Must(client_.CreateCollection("d", Text{"vector { dimensions: 1 }"}).status());
  const std::string token = Call(&Collections::ListCollections, Text{"page_size: 1"}).value().next_page_token();
  EXPECT_EQ(Call(&Collections::ListCollections, Text{"page_token: '" + token + "'"}).value().collections(0).name(),
            "d");
}

TEST_F(ProtocolTest, RepliesOfPointsFitADefaultClient) {
  v1::Point large = VectorPoint("", {0, 0});
  (*large.mutable_attributes())["text"].set_text(std::string(60'000, 'x'));
  v1::GetPointsRequest get = Text{"collection: 'c'"};
  *get.mutable_ids() = TryUpsert(std::vector(100, large)).value().assigned_ids();
  const v1::GetPointsResponse got = Call(&Points::GetPoints, get).value();
  EXPECT_EQ(got.points_size(), 69);
  EXPECT_EQ(got.remaining_count(), 31);
  EXPECT_EQ(Call(&Points::ListPoints, Text{"collection: 'c'"}).value().points_size(), 69);
}

TEST_F(ProtocolTest, AStreamSeesWritesAndEndsAtItsFirstError) {
  grpc::ClientContext context;
  const auto stream = Queries(channel_).ClassifyStream(&context);
  const auto ask = [&](const std::string& values) {
    stream->Write(Text{"request { collection: 'c' k: 1 query { vector { values: " + values + " } } }"});
    v1::ClassifyStreamResponse reply;
    return stream->Read(&reply) ? reply.response().label() : "the end";
  };
  EXPECT_EQ(ask("[3, 3]"), "y");
  Upsert({VectorPoint("", {3, 3}, "z")});
  EXPECT_EQ(ask("[3, 3]"), "z");
  EXPECT_EQ(ask("[3]"), "the end");
  EXPECT_THAT(ToStatus(stream->Finish()), IsInvalid("1 dimensions"));
}

TEST_F(ProtocolTest, AStreamFailsOnAMessageThatItCannotParse) {
  grpc::ClientContext context;
  const auto stream = Queries(channel_).SearchStream(&context);
  v1::SearchStreamRequest message;
  message.mutable_request()->set_collection("\xff");
  stream->Write(message);
  EXPECT_THAT(ToStatus(stream->Finish()), IsInvalid("could not be parsed"));
}

TEST_F(ProtocolTest, CapsOpenStreamsAndStillAnswersCalls) {
  const auto request = Ask<v1::SearchRequest>(VectorPoint("", {0, 0}), "");
  std::vector<client::SearchStream> streams;
  while (streams.size() < limits::kOpenStreams)
    Must(streams.emplace_back(client_.OpenSearchStream()).Ask(request).status());
  EXPECT_THAT(client_.OpenSearchStream().Ask(request).status(),
              HasError(StatusCode::kResourceExhausted, "256 streams"));
  EXPECT_THAT(Search(VectorPoint("", {0, 0}), 1), ElementsAre(Hit{"a", 0}));
}

}  // namespace
}  // namespace knn::testing
