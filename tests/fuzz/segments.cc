// What segments are made from at a start: stored records, and the graph's cache. They are damaged where no checksum
// shows it. Damaged records must be reported or make a sound collection, and a damaged cache must cost no answer.
#include <zlib.h>

#include <cstring>
#include <map>

#include "core/collection/graph_cache.h"
#include "tests/fuzz/bend.h"
#include "tests/fuzz/examine.h"
#include "tests/fuzz/samples.h"

namespace knn::fuzz {
namespace {

std::unique_ptr<Database> OpenDatabase(Site& site) { return site.store().Open(site.store().List()->front()).value(); }

void DamageOneRecord(Database& database, Choices& choices) {
  std::map<std::string, std::string> records;
  const auto keep = [&](std::string_view key, std::string_view value) {
    records.emplace(key, value);
    return absl::OkStatus();
  };
  RequireOk(database.Scan(choices.Among({"p/", "p/", "p/", "fit", "fit", "manifest", "progress", "r/"}), keep),
            "a scan");
  if (records.empty()) return;
  auto [key, value] = std::pair<std::string, std::string>(*std::next(records.begin(), choices.Below(records.size())));
  Batch batch;
  batch.Delete(key);
  if (choices.OneIn(8)) {
    Scramble(key, choices);
  } else if (key.starts_with("p/")) {
    Damage(value, store::v1::StoredPoint(), choices);
  } else if (key.starts_with("fit")) {
    Damage(value, v1::Fit(), choices);
  } else if (key.starts_with("manifest")) {
    Damage(value, store::v1::Manifest(), choices);
  } else if (key.starts_with("progress")) {
    Damage(value, store::v1::Progress(), choices);
  } else {
    Damage(value, store::v1::Receipt(), choices);
  }
  batch.Put(key, value);
  RequireOk(database.Write(batch), "a write");
}

bool FuzzRecords(Choices& choices) {
  Site site;
  site.Fill(choices);
  site.Restart([&] {
    do {
      DamageOneRecord(*OpenDatabase(site), choices);
    } while (choices.OneIn(4));
  });
  const auto found = site.catalog().Find("a");
  RequireWellWorded(found.status());
  if (found.ok()) {
    WriteAndExamine(**found, choices);
  } else {
    Require(absl::IsDataLoss(found.status()) || absl::IsFailedPrecondition(found.status()),
            "damage is reported as DATA_LOSS, or as another format", found.status().ToString());
  }
  RequireOk(site.catalog().Drop("a"), "a damaged collection can be deleted");
  return found.ok();
}

// The cache is a run of 32-bit words, of which the first is the checksum of the rest.
void DamageCache(std::string& cache, Choices& choices) {
  constexpr size_t kWord = sizeof(uint32_t);
  const size_t words = cache.size() / kWord;
  for (size_t edits = 1 + choices.Below(4); edits > 0; --edits) {
    const size_t first = choices.Below(choices.OneIn(4) ? 7 : words);
    const size_t count = std::min(choices.Among<size_t>({1, 1, 1, 4, 100, words}), words - first);
    const size_t from = choices.Below(words - count + 1);
    const auto word =
        static_cast<uint32_t>(choices.OneIn(4) ? UINT32_MAX << choices.Below(32) : choices.Below(words / 4));
    std::memmove(&cache[first * kWord], &cache[from * kWord], count * kWord);
    if (count == 1) std::memcpy(&cache[first * kWord], &word, kWord);
  }
  if (choices.OneIn(8)) Scramble(cache, choices);
  if (cache.size() < kWord) return;
  const uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(cache.data()) + kWord, cache.size() - kWord);
  std::memcpy(cache.data(), &checksum, kWord);
}

bool FuzzDecoding(Choices& choices) {
  const uint32_t nodes = 5 + choices.Below(16);
  KeyedGraph graph{.keys = Buffer<uint64_t>(nodes, 1), .layers = {}, .build_width = 8};
  for (size_t layers = 1 + choices.Below(2); layers > 0; --layers) {
    Links& links = graph.layers.emplace_back(nodes, 2 + choices.Below(4));
    for (uint32_t node = 0; node < nodes; ++node) links.Set(node, std::vector{(node + 1) % nodes, (node + 2) % nodes});
  }
  std::string cache = EncodeGraph(graph);
  DamageCache(cache, choices);
  const std::optional<KeyedGraph> decoded = DecodeGraph(cache);
  if (!decoded) return false;
  for (const Links& links : decoded->layers) {
    for (uint32_t node = 0; node < decoded->keys.size(); ++node) {
      for (const uint32_t link : links.of(node)) Require(link < decoded->keys.size(), "a link leads to a node");
    }
  }
  return true;
}

// A collection with the fewest points that get a graph. It takes long to make, so all inputs share it.
struct GraphSite {
  explicit GraphSite(bool is_dot) {
    v1::CollectionSpec spec;
    spec.mutable_vector()->set_dimensions(3);
    if (is_dot) spec.mutable_metric()->mutable_dot();
    spec.mutable_index()->mutable_graph()->set_degree(6);
    spec.mutable_index()->mutable_graph()->set_build_width(8);
    Choices first_options("");
    v1::UpsertPointsResponse reply;
    RequireOk(site.catalog().Create("a", spec).value()->Upsert(AnyUpsert(spec, 1030, first_options), reply), "a write");
    RequireOk(site.catalog().Find("a").value()->Wait(), "a build");
    site.Restart([&] { cache = OpenDatabase(site)->OpenCache()->Read(); });
    Require(DecodeGraph(cache).has_value(), "a graph is cached");
  }

  Site site;
  std::string cache;
};

bool FuzzCachedGraph(Choices& choices) {
  static GraphSite near(/*is_dot=*/false);
  static GraphSite dot(/*is_dot=*/true);
  GraphSite& graph = choices.OneIn(2) ? dot : near;
  std::string cache = graph.cache;
  DamageCache(cache, choices);
  // A cache that cannot be decoded is as good as none.
  if (!DecodeGraph(cache)) return false;
  graph.site.Restart([&] { RequireOk(OpenDatabase(graph.site)->OpenCache()->Write(cache), "a write"); });
  const auto found = graph.site.catalog().Find("a");
  RequireOk(found.status(), "a collection opens whatever is in its cache");
  RequireAnswers(*(*found)->snapshot());
  return true;
}

}  // namespace

bool Fuzz(std::string_view input) {
  Choices choices(input);
  if (choices.OneIn(32)) return FuzzCachedGraph(choices);
  return choices.OneIn(4) ? FuzzDecoding(choices) : FuzzRecords(choices);
}

std::vector<std::string> Seeds() { return RandomInputs(300, 80); }

}  // namespace knn::fuzz
