#include "tests/core/rig.h"

#include "core/data/point_messages.h"
#include "core/data/rows_reader.h"
#include "core/features/fit.h"
#include "core/search/id_cursor.h"

namespace knn::testing {

v1::UpsertPointsRequest UpsertOf(const std::vector<v1::Point>& points, const std::string& request_id) {
  v1::UpsertPointsRequest request;
  request.mutable_points()->Add(points.begin(), points.end());
  request.set_request_id(request_id);
  return request;
}

Rig::Rig(const v1::CollectionSpec& spec, const CollectionOptions& options)
    : options_(options),
      catalog_(Catalog::Open(&store_, options_, &observer_).value()),
      collection_(catalog_->Create("c", spec).value()) {}

void Rig::Restart(const std::function<void()>& while_stopped) {
  collection_.reset();
  catalog_.reset();
  if (while_stopped) while_stopped();
  catalog_ = Catalog::Open(&store_, options_, &observer_).value();
  collection_ = catalog_->Find("c").value();
}

void Rig::ExpectToSurviveARestart(const std::vector<v1::Point>& queries) {
  if (const Space& space = collection_->snapshot()->space(); NeedsFit(space.schema()) && !space.fit().frozen())
    Must(TryAlter("freeze_fit: true"));
  // A build would leave the deleted row out.
  const std::shared_ptr<const Snapshot> before = collection_->snapshot();
  const SegmentView& oldest = before->views().front();
  Delete({std::string(oldest.segment().points().ids[oldest.live().Next(0, oldest.segment().size())])});
  const auto hits = Search(queries, {.k = 10});
  const uint64_t distances = distances_computed();
  Restart();
  EXPECT_EQ(collection_->snapshot()->views().front().segment().size(), oldest.segment().size());
  EXPECT_EQ(Search(queries, {.k = 10}), hits);
  if (before->views().size() == 1) {
    EXPECT_EQ(distances_computed(), distances);
  }
}

absl::StatusOr<v1::UpsertPointsResponse> Rig::TryUpsert(const v1::UpsertPointsRequest& request) {
  v1::UpsertPointsResponse response;
  const absl::Status status = collection_->Upsert(request, response);
  return status.ok() ? absl::StatusOr<v1::UpsertPointsResponse>(response) : status;
}

v1::UpsertPointsResponse Rig::Upsert(const std::vector<v1::Point>& points, const std::string& request_id) {
  return TryUpsert(UpsertOf(points, request_id)).value();
}

size_t Rig::Delete(const std::vector<std::string>& ids) {
  v1::DeletePointsRequest request;
  request.mutable_ids()->Add(ids.begin(), ids.end());
  v1::DeletePointsResponse response;
  Must(collection_->Delete(request, response));
  return response.deleted_count();
}

std::vector<std::vector<Hit>> Rig::Search(const std::vector<v1::Point>& queries, const SearchOptions& options,
                                          const std::optional<v1::Filter>& filter) {
  Must(collection_->RefitForQueries(nullptr));
  std::shared_ptr<const Snapshot> snapshot = collection_->snapshot();
  if (filter) {
    snapshot = std::make_shared<Snapshot>(
        snapshot->Filtered(Filter::Read(snapshot->schema(), *filter).value(), queries.size(), options.k));
  }
  Rows rows(snapshot->schema());
  RowsReader reader(snapshot->schema(), &rows);
  for (const v1::Point& query : queries) Must(reader.Read(query));
  const NeighborLists lists = knn::Search(*snapshot, Embedding(snapshot->space(), rows), options).value();
  distances_computed_ = lists.distances_computed;
  rows_refined_ = lists.rows_refined;
  std::vector<std::vector<Hit>> hits(queries.size());
  for (size_t query = 0; query < hits.size(); ++query) {
    for (const auto [distance, ref] : lists[query]) {
      hits[query].push_back({std::string(snapshot->points(ref).ids[ref.row]), distance});
    }
  }
  return hits;
}

std::vector<v1::Point> DumpOf(const Snapshot& snapshot) {
  std::vector<v1::Point> points;
  IdCursor cursor(snapshot.views(), "");
  while (const std::optional<RowRef> ref = cursor.Next()) {
    WritePoint(snapshot.schema(), snapshot.points(*ref), ref->row, points.emplace_back());
  }
  return points;
}

}  // namespace knn::testing
