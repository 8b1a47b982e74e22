// Every build opens the folder format-1, which knnd 0.1 left when it was killed, and refuses a newer format untouched.
#include <google/protobuf/util/message_differencer.h>

#include "client/cpp/client.h"
#include "core/store/ledger.h"
#include "core/store/rocks_store.h"
#include "tests/harness/knnd.h"
#include "tests/storage/folders.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;
using google::protobuf::util::MessageDifferencer;
using ::testing::HasSubstr;

const fs::path kFixture = fs::path(KNN_FIXTURES) / "format-1";

// In text format. The distances are worked out by hand.
struct Stored {
  std::string name;
  std::string spec;
  std::string early;  // The points in tables, from which any fit was made before it was frozen.
  std::string late;   // The points that are only in the log.
  std::string query;
  std::vector<std::pair<std::string, double>> nearest;
};

std::string Grid() {
  std::string points;
  for (int i = 1000; i < 2100; ++i) {
    const std::string values = std::to_string(i / 10) + ", " + std::to_string(i % 10);
    points += "points { id: '" + std::to_string(i) + "' vector { values: [" + values + "] } }";
  }
  return points;
}

const std::vector<Stored> kStored = {
    {"bits",
     "bits { length: 10 } metric { hamming {} }",
     "points { id: 'a' bits: '1111100001' }",
     "points { id: 'b' bits: '0000000011' }",
     "bits: '0000000001'",
     {{"b", 1}, {"a", 5}}},
    {"graph",
     "vector { dimensions: 2 } index { graph { degree: 8 search_width: 32 } }",
     Grid(),
     "points { id: 'late' vector { values: [120, 5.25] } }",
     "vector { values: [120, 5] }",
     {{"1205", 0}, {"late", 0.25}}},
    // The first component is along (3, 4).
    {"projected",
     "vector { dimensions: 2 }",
     "points { id: 'a' vector { values: [0, 0] } } points { id: 'b' vector { values: [3, 4] } }"
     "points { id: 'c' vector { values: [9, 12] } }",
     "points { id: 'd' vector { values: [41, -30] } }",
     "vector { values: [-4, 3] }",
     {{"a", 0}, {"d", 0.6}, {"b", 5}}},
    {"sparse",
     "sparse { dimensions: 1000 } metric { dot {} }",
     "points { id: 'a' sparse { indices: [1, 999] values: [2, 3] } }",
     "points { id: 'b' sparse { indices: 1 values: -1.5 } }",
     "sparse { indices: [1, 999] values: [2, 1] }",
     {{"a", -7}, {"b", 3}}},
    // In the frozen fit, x has the mean and median 20 and the deviation 10, and size has 1 and 1.
    {"table",
     "table { columns { name: 'x' type: COLUMN_TYPE_NUMERIC } columns { name: 'kind' type: COLUMN_TYPE_NOMINAL }"
     "        columns { name: 'size' type: COLUMN_TYPE_ORDINAL levels: ['s', 'm', 'l'] } }"
     "metric { manhattan {} } scaling: SCALING_Z_SCORE target_names: ['y', 'z'] default_k: 7",
     "points { id: 'a' label: '猫' targets: [1.5, -2] weight: 0.5"
     "         row { fields { key: 'x' value { number_value: 10 } } fields { key: 'kind' value { string_value: 'NA' } }"
     "               fields { key: 'size' value { string_value: 's' } } }"
     "         attributes { key: 't' value { text: 'été' } } attributes { key: 'n' value { number: 0.1 } }"
     "         attributes { key: 'i' value { integer: 9007199254740993 } }"
     "         attributes { key: 'b' value { boolean: true } } }"
     "points { id: 'b' label: '01'"
     "         row { fields { key: 'x' value { number_value: 30 } } fields { key: 'kind' value { string_value: 'k' } }"
     "               fields { key: 'size' value { string_value: 'l' } } } }",
     "points { id: 'c' row { fields { key: 'x' value { null_value: NULL_VALUE } }"
     "                       fields { key: 'kind' value { null_value: NULL_VALUE } }"
     "                       fields { key: 'size' value { string_value: 'm' } } } }",
     "row { fields { key: 'x' value { number_value: 15 } } fields { key: 'kind' value { string_value: 'NA' } }"
     "      fields { key: 'size' value { string_value: 's' } } }",
     {{"a", 0.5}, {"c", 2.5}, {"b", 5.5}}},
    {"text",
     "text { length: 3 } metric { hamming {} }",
     "points { id: 'a' text: 'a猫c' }",
     "points { id: 'b' text: 'xyz' }",
     "text: 'a猫z'",
     {{"a", 1}, {"b", 2}}},
    {"tokens",
     "tokens {} metric { jaccard {} }",
     "points { id: 'a' tokens { values: ['p', 'q', 'r', 's'] } }",
     "points { id: 'b' tokens { values: ['p', 'z'] } }",
     "tokens { values: 'p' }",
     {{"b", 0.5}, {"a", 0.75}}}};

v1::UpsertPointsRequest UpsertIn(const std::string& name, const std::string& points) {
  return Text{"collection: '" + name + "' " + points};
}

// How the fixture was made. It is never made again: a later format gets a folder of its own.
TEST(FormatTest, DISABLED_MakeTheFixture) {
  ASSERT_FALSE(fs::exists(kFixture));
  Knnd server;
  client::Client client({.address = server.address()});
  for (const Stored& stored : kStored) {
    Must(client.CreateCollection(stored.name, Text{stored.spec}).status());
    Must(client.UpsertPoints(UpsertIn(stored.name, stored.early)).status());
    Must(client.WaitCollection(stored.name).status());
  }
  Must(client.UpsertPoints(UpsertIn("bits", "points { bits: '0000000001' }")).status());
  Must(client.UpdateCollection(Text{"collection: 'table' freeze_fit: true"}).status());
  Must(client.FitProjection(Text{"collection: 'projected' steps { method: PROJECTION_METHOD_PCA components: 1 }"})
           .status());
  Must(client.SetAlias("current", "table"));
  ASSERT_EQ(server.Stop(), 0);
  server.Restart();
  client = client::Client({.address = server.address()});
  Must(client.DeletePoints("bits", std::vector<std::string>{"000000000000"}).status());
  for (const Stored& stored : kStored) Must(client.UpsertPoints(UpsertIn(stored.name, stored.late)).status());
  server.Kill();
  fs::copy(server.data_dir(), kFixture, fs::copy_options::recursive);
  // RocksDB never reads these.
  for (const fs::path& database : Named(kFixture, ".rocksdb")) {
    for (const char* part : {"LOCK", "OPTIONS"}) {
      for (const fs::path& file : Named(database, part)) fs::remove(file);
    }
  }
}

void CopyFixtureTo(Knnd& server) {
  server.Kill();
  fs::copy(kFixture, server.data_dir(), fs::copy_options::recursive | fs::copy_options::skip_existing);
}

void ExpectTheFixturesAnswers(Knnd& server) {
  server.Restart();
  const client::Client client({.address = server.address()});
  for (const Stored& stored : kStored) {
    SCOPED_TRACE(stored.name);
    MessageDifferencer at_least;
    at_least.set_scope(MessageDifferencer::PARTIAL);
    const v1::CollectionSpec spec = Text{stored.spec};
    EXPECT_TRUE(at_least.Compare(spec, client.GetCollection(stored.name).value().spec()));

    v1::UpsertPointsRequest found = UpsertIn(stored.name, "");
    Must(client.ListPoints(stored.name, [&](const v1::Point& point) {
      *found.add_points() = point;
      return absl::OkStatus();
    }));
    EXPECT_TRUE(MessageDifferencer::Equals(found, UpsertIn(stored.name, stored.early + stored.late)))
        << found.DebugString();

    v1::SearchRequest search = Text{"collection: '" + stored.name + "' query { " + stored.query + " }"};
    search.set_k(stored.nearest.size());
    const v1::SearchResponse answer = client.Search(search).value();
    ASSERT_EQ(answer.neighbors_size(), stored.nearest.size());
    for (int rank = 0; const auto& [id, distance] : stored.nearest) {
      EXPECT_EQ(answer.neighbors(rank).id(), id);
      EXPECT_NEAR(answer.neighbors(rank++).distance(), distance, 1e-5);
    }
  }
  EXPECT_EQ(client.GetCollection("current").value().name(), "table");
  EXPECT_TRUE(client.GetCollection("table").value().fit().frozen());
  EXPECT_EQ(client.UpsertPoints(UpsertIn("bits", "points { bits: '0000000000' }")).value().assigned_ids(0),
            "000000000001");
}

TEST(FormatTest, OpensVersion1) {
  Knnd server;
  CopyFixtureTo(server);
  // The fixture's cache is of another build, and so is replaced.
  const fs::path folder = Named(server.data_dir(), "graph@").at(0);
  ASSERT_TRUE(fs::exists(folder / "index.cache"));
  ExpectTheFixturesAnswers(server);
  server.Stop();
  EXPECT_THAT(Named(folder, ".cache"), ::testing::ElementsAre(::testing::Ne(folder / "index.cache")));
}

TEST(FormatTest, TheFixtureHasALogForEachCollection) {
  for (const Stored& stored : kStored) {
    EXPECT_GT(fs::file_size(Named(Named(kFixture, stored.name + "@").at(0), ".log").back()), 0) << stored.name;
  }
}

TEST(FormatTest, AFolderOfANewerFormatIsRefusedUntouched) {
  const CrashedFolder folder;
  fs::rename(folder.path() / "format-1", folder.path() / "format-2");
  fs::create_directory(folder.path() / "half@1.rocksdb-partial");
  const Files before = FilesIn(folder.path());
  for (const char* flag : {"--listen=127.0.0.1:0", "--repair"}) {
    const Outcome outcome =
        RunProgram({{Knnd::Program(), "--data-dir", folder.path(), "--metrics-listen=127.0.0.1:0", flag}});
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("format version 2, and this knnd reads 1"));
    EXPECT_TRUE(FilesIn(folder.path()) == before);
  }
}

TEST(FormatTest, ACollectionOfANewerFormatIsRefusedUntouched) {
  Knnd server;
  server.Kill();
  const fs::path newer = server.data_dir() / "newer@1.rocksdb";
  Batch batch;
  batch.Put("manifest", static_cast<store::v1::Manifest>(Text{"format_version: 2"}).SerializeAsString());
  Must(OpenRocksStore(server.data_dir()).value()->Create(newer.stem(), batch));
  const Files before = FilesIn(newer);
  server.Restart();
  EXPECT_THAT(client::Client({.address = server.address()}).GetCollection("newer").status(),
              HasError(absl::StatusCode::kFailedPrecondition, "format version 2"));
  server.Kill();
  const Outcome outcome = RunProgram({{Knnd::Program(), "--data-dir", server.data_dir(), "--repair"}});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("left as it is"));
  EXPECT_TRUE(FilesIn(newer) == before);
}

}  // namespace
}  // namespace knn::testing
