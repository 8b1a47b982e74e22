// What must hold of any reply and any collection, however it came about.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/collection/catalog.h"
#include "core/store/memory_store.h"
#include "knn/v1/query_service.pb.h"
#include "server/backend.h"
#include "tests/fuzz/fuzzer.h"

namespace knn::fuzz {

// A single server in memory that builds only when told to, and does so with few points.
class Site {
 public:
  Site() { Restart(); }

  Backend& backend() { return *backend_; }
  // The same collections, from the inside.
  Catalog& catalog() { return *catalog_; }
  MemoryBudget& memory() { return memory_; }
  MemoryStore& store() { return store_; }
  // Runs `while_closed` in between.
  void Restart(absl::FunctionRef<void()> while_closed = [] {});

  // Makes the collection "a", of any spec, with a few points and perhaps a frozen fit or a projection.
  void Fill(Choices& choices);

 private:
  MemoryBudget memory_{size_t{2} << 30, [] { return size_t{0}; }};
  MemoryStore store_;
  Observer observer_;
  std::unique_ptr<Backend> backend_;
  Catalog* catalog_ = nullptr;  // The backend owns it.
};

void RequireOk(const absl::Status& status, std::string_view what);
// An error has to fit gRPC's headers, and be text.
void RequireWellWorded(const absl::Status& status);
// A client has to be able to parse it.
void RequireSendable(const google::protobuf::Message& reply);

std::string BackupOf(const Collection& collection);
absl::Status Restore(Catalog& catalog, const std::string& name, std::string_view backup);

// Points must be listed, and queries by the first few ids answered in full. Returns the reply to the search.
v1::SearchResponse RequireAnswers(const Snapshot& snapshot);
// The same, and the collection's backup must restore. Exact answers must be those of a flat index on that copy.
void Examine(Collection& collection);
// Requires answers, writes a little, and examines it.
void WriteAndExamine(Collection& collection, Choices& choices);

}  // namespace knn::fuzz
