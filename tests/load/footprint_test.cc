// The estimates of memory, against what is really allocated.
#include "core/search/footprint.h"

#include <malloc.h>

#include <atomic>
#include <cstdlib>

#include "core/collection/catalog.h"
#include "core/store/memory_store.h"
#include "tests/support/messages.h"
#include "tests/support/random_points.h"

namespace {

std::atomic<int64_t> allocated = 0;
std::atomic<int64_t> peak = 0;

void* Counted(void* memory) {
  if (memory == nullptr) std::abort();
  const int64_t now = allocated += static_cast<int64_t>(malloc_usable_size(memory));
  for (int64_t most = peak; now > most && !peak.compare_exchange_weak(most, now);) {
  }
  return memory;
}

[[gnu::noinline]] void Free(void* memory) {
  allocated -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void* operator new(size_t bytes) { return Counted(std::malloc(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Counted(memalign(static_cast<size_t>(alignment), bytes));
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return Counted(std::malloc(bytes)); }
void operator delete(void* memory) noexcept { Free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { Free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { Free(memory); }
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { Free(memory); }

namespace knn::testing {
namespace {

struct Case {
  std::string name;
  std::string spec;
  Shape shape = Shape::kGaussian;
};

constexpr size_t kPoints = 8000;
const std::string kNominal = "table { columns { name: 'x' } columns { name: 'c' type: COLUMN_TYPE_NOMINAL } } ";

v1::Point PointFor(const v1::CollectionSpec& spec, Shape shape, Random& random) {
  if (spec.has_vector()) return RandomVector("", shape, spec.vector().dimensions(), random);
  if (!spec.has_table()) return RandomDiscrete("", spec, shape, random);
  return RowPoint("", {{"x", static_cast<double>(random())}, {"c", std::to_string(random() % 200)}});
}

class FootprintTest : public ::testing::TestWithParam<Case> {};

TEST_P(FootprintTest, CoversABuildAndARestartThatAreYetToCome) {
  MemoryStore store;
  Observer observer;
  const v1::CollectionSpec spec = Text{GetParam().spec};
  std::unique_ptr<Catalog> catalog = Catalog::Open(&store, {.background = false}, &observer).value();
  std::shared_ptr<Collection> collection = catalog->Create("c", spec).value();
  Random random(1);
  v1::UpsertPointsRequest request;
  for (size_t i = 0; i < kPoints; ++i) *request.add_points() = PointFor(spec, GetParam().shape, random);
  v1::UpsertPointsResponse response;
  Must(collection->Upsert(request, response));

  const Footprint estimate = Census(*collection->snapshot()).footprint();
  const int64_t before = peak = allocated.load();
  Must(collection->Wait());
  const int64_t build = peak - before;
  const size_t kept = collection->snapshot()->bytes();
  EXPECT_LE(build, estimate.build);
  EXPECT_LE(kept, estimate.kept);

  collection.reset();
  catalog.reset();
  const int64_t closed = peak = allocated.load();
  catalog = Catalog::Open(&store, {.background = false}, &observer).value();
  EXPECT_LE(peak - closed, estimate.kept + estimate.build);
  EXPECT_LE(estimate.kept + estimate.build, 10 * (kept + build));
}

INSTANTIATE_TEST_SUITE_P(
    All, FootprintTest,
    ::testing::ValuesIn(std::vector<Case>{
        {"Plane", "vector { dimensions: 2 }"},
        {"Codes", "vector { dimensions: 128 }"},
        {"Clusters", "vector { dimensions: 128 }", Shape::kFarClusters},
        {"Floats", "vector { dimensions: 48 } metric { minkowski { p: 3 } }"},
        {"Dot", "vector { dimensions: 4 } metric { dot {} }"},
        {"Mahalanobis", "vector { dimensions: 32 } metric { mahalanobis {} } index { flat {} }"},
        {"KdTree", "vector { dimensions: 128 } index { kd_tree {} }"},
        {"BallTree", "vector { dimensions: 128 } index { ball_tree {} }"},
        {"VpTree", "vector { dimensions: 128 } index { vp_tree {} }"},
        {"Graph", "vector { dimensions: 128 } index { graph { build_width: 16 } }", Shape::kFarClusters},
        {"DotGraph", "vector { dimensions: 4 } metric { dot {} } index { graph { build_width: 16 } }"},
        {"Lsh", "vector { dimensions: 32 } index { lsh {} }"},
        {"GivenLsh", "vector { dimensions: 128 } index { lsh { hashes: 8 tables: 32 } }"},
        {"OneHot", kNominal},
        {"OneHotTree", kNominal + "index { kd_tree {} }"},
        {"Hamming", kNominal + "metric { hamming {} }"},
        {"Bits", "bits { length: 256 }"},
        {"Text", "text { length: 64 }"},
        {"Sparse", "sparse {}"},
        {"Tokens", "tokens {}"},
        {"TokenLsh", "tokens {} index { lsh { hashes: 2 tables: 16 } }"}}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace knn::testing
