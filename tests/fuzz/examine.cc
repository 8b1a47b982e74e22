#include "tests/fuzz/examine.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "core/collection/backup.h"
#include "core/data/utf8.h"
#include "core/learn/toolbox.h"
#include "server/answers.h"
#include "server/pages.h"
#include "server/single_server.h"
#include "tests/fuzz/samples.h"

namespace knn::fuzz {
namespace {

constexpr size_t kExaminedPoints = 6;
constexpr size_t kExaminedK = 4;

template <typename Response, typename Request>
Response Ask(const Snapshot& snapshot, Request request, const v1::ListPointsResponse& queries) {
  for (const v1::Point& point : queries.points()) request.mutable_query()->mutable_ids()->add_values(point.id());
  request.set_k(kExaminedK);
  Response response;
  RequireOk(Answer(snapshot, request, response, nullptr).status(), "a query by the ids of stored points is answered");
  RequireSendable(response);
  return response;
}

void RequireNumbers(const google::protobuf::RepeatedField<double>& values, std::string_view what) {
  for (const double value : values) Require(!std::isnan(value), what);
}

}  // namespace

void Site::Restart(absl::FunctionRef<void()> while_closed) {
  backend_.reset();
  while_closed();
  const CollectionOptions options{.seal_rows = 16, .small_cells = 200, .background = false, .memory = &memory_};
  auto opened = Catalog::Open(&store_, options, &observer_);
  RequireOk(opened.status(), "the catalogue opens");
  catalog_ = opened->get();
  backend_ = MakeSingleServer(*std::move(opened), &memory_);
}

void Site::Fill(Choices& choices) {
  const auto created = catalog_->Create("a", AnySpec(choices));
  RequireOk(created.status(), "a valid spec is taken");
  Collection& collection = **created;
  const v1::CollectionSpec spec = collection.snapshot()->schema().spec();
  if (IsTracing()) std::cerr << spec.Utf8DebugString();
  v1::UpsertPointsRequest upsert = AnyUpsert(spec, choices.Among<size_t>({3, 1, 8, 40}), choices);
  upsert.set_request_id("first");
  v1::UpsertPointsResponse reply;
  RequireOk(collection.Upsert(upsert, reply), "valid points are taken");
  if (!choices.OneIn(4)) RequireOk(collection.Wait(), "the collection settles");
  // Not every spec can take these.
  if (choices.OneIn(4)) {
    v1::UpdateCollectionRequest freeze;
    freeze.set_freeze_fit(true);
    collection.Alter(freeze).IgnoreError();
  } else if (choices.OneIn(3)) {
    v1::FitProjectionRequest request;
    v1::ProjectionStep& step = *request.add_steps();
    step.set_method(choices.Among({v1::PROJECTION_METHOD_PCA, v1::PROJECTION_METHOD_MUTUAL_INFORMATION}));
    step.set_components(1 + choices.Below(2));
    const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
    const absl::StatusOr<Projected> projected = FitProjection(*snapshot, request, Job());
    if (projected.ok()) RequireOk(collection.ReplaceFit(snapshot->schema(), projected->fit), "a projection is stored");
  }
}

void RequireOk(const absl::Status& status, std::string_view what) { Require(status.ok(), what, status.ToString()); }

void RequireWellWorded(const absl::Status& status) {
  if (IsTracing()) std::cerr << "-> " << status << "\n";
  if (status.ok()) return;
  const std::string words(status.message());
  Require(!absl::IsInternal(status) && !absl::IsUnknown(status), "an error has a fitting code", words);
  Require(!words.empty() && words.size() < 1024, "an error has 1 to 1023 bytes of words", words);
  Require(IsUtf8(words), "an error is in UTF-8", words);
}

void RequireSendable(const google::protobuf::Message& reply) {
  Require(std::unique_ptr<google::protobuf::Message>(reply.New())->ParseFromString(reply.SerializeAsString()),
          "a reply can be parsed", reply.GetTypeName());
}

std::string BackupOf(const Collection& collection) {
  std::string backup;
  const auto append = [&](std::string_view part) {
    backup += part;
    return absl::OkStatus();
  };
  RequireOk(WriteBackup("a", *collection.state(), append), "a backup is written");
  return backup;
}

absl::Status Restore(Catalog& catalog, const std::string& name, std::string_view backup) {
  const auto next = [&]() -> absl::StatusOr<std::string_view> {
    const std::string_view part = backup.substr(0, 97);
    backup.remove_prefix(part.size());
    return part;
  };
  return catalog.Restore(name, next).status();
}

v1::SearchResponse RequireAnswers(const Snapshot& snapshot) {
  v1::ListPointsRequest list;
  list.set_page_size(kExaminedPoints);
  v1::ListPointsResponse listed;
  RequireOk(ListPoints(snapshot, list, listed), "points are listed");
  RequireSendable(listed);
  if (listed.points().empty()) return {};

  auto found = Ask<v1::SearchResponse>(snapshot, v1::SearchRequest(), listed);
  for (const size_t count : found.batch().counts()) {
    Require(count == std::min(kExaminedK, snapshot.count() - 1), "a search returns min(k, points) neighbours");
  }
  RequireNumbers(found.batch().distances(), "a distance is a number");
  RequireNumbers(Ask<v1::ClassifyResponse>(snapshot, v1::ClassifyRequest(), listed).batch().probabilities(),
                 "a probability is a number");
  Ask<v1::RegressResponse>(snapshot, v1::RegressRequest(), listed);
  return found;
}

void Examine(Collection& collection) {
  RequireOk(collection.RefitForQueries(nullptr), "a collection is refitted for a query");
  const v1::SearchResponse found = RequireAnswers(*collection.snapshot());
  RequireSendable(collection.Describe(/*in_full=*/true));
  // Only a made-up count of writes can be so near its limit as to pass it. A replica has no backup of its own.
  if (collection.state()->sequence > INT64_MAX || collection.state()->is_replica()) return;
  Site other;
  RequireOk(Restore(other.catalog(), "copy", BackupOf(collection)), "a collection's own backup is restored");
  Collection& copy = **other.catalog().Find("copy");
  Require(copy.snapshot()->count() == collection.snapshot()->count(), "a restored copy has as many points");
  if (!found.basis().exact()) return;

  v1::UpdateCollectionRequest flatten;
  flatten.mutable_index()->mutable_flat();
  RequireOk(copy.Alter(flatten), "any collection can be flat");
  const v1::NeighborBatch scanned = RequireAnswers(*copy.snapshot()).batch();
  if (scanned.SerializeAsString() == found.batch().SerializeAsString()) return;
  Require(false, "an exact answer is that of a scan",
          found.batch().DebugString() + "against\n" + scanned.DebugString());
}

void WriteAndExamine(Collection& collection, Choices& choices) {
  RequireAnswers(*collection.snapshot());
  v1::UpsertPointsRequest upsert = AnyUpsert(collection.snapshot()->schema().spec(), 2, choices);
  upsert.set_request_id(choices.OneIn(8) ? "first" : "");
  v1::UpsertPointsResponse reply;
  RequireWellWorded(collection.Upsert(upsert, reply));
  Examine(collection);
}

}  // namespace knn::fuzz
