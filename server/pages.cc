#include "server/pages.h"

#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/search/id_cursor.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr size_t kDefaultPageSize = 1000;
// What a message or a string costs in a reply besides its own bytes, at most.
constexpr size_t kEntryOverhead = 6;

struct Page {
  std::string first;  // The name or id to start at.
  size_t size;
};

template <typename Request>
absl::StatusOr<Page> ReadPage(const Request& request) {
  KNN_RETURN_IF_ERROR(CheckCount("page_size", request.page_size(), limits::kPageSize));
  Page page{.first = "", .size = request.page_size() == 0 ? kDefaultPageSize : request.page_size()};
  if (!absl::WebSafeBase64Unescape(request.page_token(), &page.first)) {
    return Invalid("page_token {} is not one that a reply gave", Quote(request.page_token()));
  }
  return page;
}

std::string TokenFor(std::string_view first) { return absl::WebSafeBase64Escape({first.data(), first.size()}); }

// Keeps a reply within what a client with gRPC's default settings accepts.
class Room {
 public:
  // The first entry always fits, so that every reply makes progress.
  bool Take(size_t bytes) {
    const bool first = used_ == 0;
    used_ += bytes + kEntryOverhead;
    return first || used_ <= limits::kRequestBytes - 4 * limits::kTextBytes;
  }

  bool AddPoint(const Snapshot& snapshot, RowRef ref, google::protobuf::RepeatedPtrField<v1::Point>& points) {
    v1::Point& point = *points.Add();
    WritePoint(snapshot.schema(), snapshot.points(ref), ref.row, point);
    const bool fits = Take(point.ByteSizeLong());
    if (!fits) points.RemoveLast();
    return fits;
  }

 private:
  size_t used_ = 0;
};

}  // namespace

absl::Status GetPoints(const Snapshot& snapshot, const v1::GetPointsRequest& request, v1::GetPointsResponse& response) {
  if (request.ids().empty()) return Invalid("no ids were given");
  KNN_RETURN_IF_ERROR(CheckCount("the number of ids", request.ids_size(), limits::kRowsPerRequest));
  Room room;
  for (const std::string& id : request.ids()) {
    const std::optional<RowRef> ref = snapshot.Find(id);
    if (!(ref ? room.AddPoint(snapshot, *ref, *response.mutable_points()) : room.Take(id.size()))) break;
    if (!ref) response.add_missing_ids(id);
  }
  response.set_remaining_count(request.ids_size() - response.points_size() - response.missing_ids_size());
  return absl::OkStatus();
}

absl::Status ListPoints(Snapshot snapshot, const v1::ListPointsRequest& request, v1::ListPointsResponse& response) {
  KNN_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  if (request.has_filter()) {
    KNN_ASSIGN_OR_RETURN(const Filter filter, Filter::Read(snapshot.schema(), request.filter()));
    snapshot = snapshot.Filtered(filter);
  }
  Room room;
  IdCursor cursor(snapshot.views(), page.first);
  while (const std::optional<RowRef> ref = cursor.Next()) {
    if (std::cmp_equal(response.points_size(), page.size) ||
        !room.AddPoint(snapshot, *ref, *response.mutable_points())) {
      response.set_next_page_token(TokenFor(snapshot.points(*ref).ids[ref->row]));
      break;
    }
  }
  return absl::OkStatus();
}

absl::Status ListCollections(const Catalog& catalog, const v1::ListCollectionsRequest& request,
                             v1::ListCollectionsResponse& response) {
  KNN_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  for (v1::Collection& collection : catalog.List(page.first, page.size + 1)) {
    if (std::cmp_equal(response.collections_size(), page.size)) {
      response.set_next_page_token(TokenFor(collection.name()));
    } else {
      *response.add_collections() = std::move(collection);
    }
  }
  return absl::OkStatus();
}

}  // namespace knn
