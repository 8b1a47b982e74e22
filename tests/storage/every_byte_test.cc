// A database small enough to damage at every byte of every file.
#include <fmt/core.h>

#include <iostream>

#include "core/data/status.h"
#include "core/store/rocks_store.h"
#include "tests/storage/folders.h"
#include "tests/storage/workload.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Facts> ReadAll(Store& store, const std::string& name) {
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, store.Open(name));
  Facts facts;
  KNN_RETURN_IF_ERROR(database->Scan("", [&](std::string_view key, std::string_view value) {
    facts.emplace(key, value);
    return absl::OkStatus();
  }));
  return facts;
}

TEST(EveryByteTest, ADatabaseIsReadExactlyOrReportedAsDamaged) {
  const ScratchDir scratch;
  const std::unique_ptr<Store> store = OpenRocksStore(scratch.path()).value();
  // The second table hides keys of the first, and the log changes both.
  std::array<Batch, 4> batches;
  for (const char* key : {"a", "b", "c", "d"}) batches[0].Put(key, "first");
  batches[1].DeleteRange("a", "c");
  batches[1].Put("e", "second");
  batches[2].Delete("c");
  batches[3].Put("e", "logged");
  const Facts expected = {{"d", "first"}, {"e", "logged"}};
  Must(store->Create("live", batches[0]));
  Must(store->Open("live").value()->Write(batches[1]));
  const std::unique_ptr<Database> live = store->Open("live").value();
  Must(live->Write(batches[2]));
  Must(live->Write(batches[3]));
  fs::copy(scratch.path() / "live.rocksdb", scratch.path() / "crashed.rocksdb");

  std::mt19937 random(Setting("KNN_SEED", 1));
  size_t harmless = 0;
  size_t reported = 0;
  for (size_t round = 0; round < Setting("KNN_ROUNDS", 1); ++round) {
    for (const char* kind : {".sst", ".log", "MANIFEST", "CURRENT", "acknowledged"}) {
      for (const fs::path& file : Named(scratch.path() / "crashed.rocksdb", kind)) {
        for (size_t offset = 0; offset < fs::file_size(file); ++offset) {
          const uint8_t bits = round % 2 == 0 ? 1 << (random() % 8) : 1 + random() % 255;
          SCOPED_TRACE(fmt::format("{}, bits {} at {}", file.string(), bits, offset));
          Flip(file, offset, bits);
          const absl::StatusOr<Facts> found = ReadAll(*store, "crashed");
          Flip(file, offset, bits);
          ASSERT_TRUE(found.ok() ? *found == expected : absl::IsDataLoss(found.status())) << found.status();
          ++(found.ok() ? harmless : reported);
        }
      }
    }
  }
  std::cout << "every byte: " << reported << " flips reported, " << harmless << " harmless\n";
  EXPECT_GT(reported, harmless);
}

}  // namespace
}  // namespace knn::testing
