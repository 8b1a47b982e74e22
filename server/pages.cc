#include "server/pages.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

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

absl::Status CheckIds(const v1::GetPointsRequest& request) {
  if (request.ids().empty()) return Invalid("no ids were given");
  return CheckCount("the number of ids", request.ids_size(), limits::kRowsPerRequest);
}

absl::Status GetPoints(const Snapshot& snapshot, const v1::GetPointsRequest& request, v1::GetPointsResponse& response) {
  KNN_RETURN_IF_ERROR(CheckIds(request));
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

void JoinPoints(const v1::GetPointsRequest& request, std::span<const size_t> part_of_id,
                std::span<v1::GetPointsResponse> parts, v1::GetPointsResponse& response) {
  std::vector<std::pair<int, int>> used(parts.size());  // Of each part's points, and of its missing ids.
  Room room;
  for (size_t row = 0; const std::string& id : request.ids()) {
    v1::GetPointsResponse& part = parts[part_of_id[row]];
    auto& [found, missing] = used[part_of_id[row++]];
    if (found < part.points_size() && part.points(found).id() == id) {
      if (!room.Take(part.points(found).ByteSizeLong())) break;
      *response.add_points() = std::move(*part.mutable_points(found++));
    } else {
      if (missing++ == part.missing_ids_size() || !room.Take(id.size())) break;
      response.add_missing_ids(id);
    }
  }
  response.set_remaining_count(request.ids_size() - response.points_size() - response.missing_ids_size());
}

absl::Status JoinPages(const v1::ListPointsRequest& request, std::span<v1::ListPointsResponse> parts,
                       v1::ListPointsResponse& response) {
  KNN_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  // A null point is where some part was cut, and so where the page must end at the latest.
  std::vector<std::pair<std::string, v1::Point*>> entries;
  for (v1::ListPointsResponse& part : parts) {
    for (v1::Point& point : *part.mutable_points()) entries.emplace_back(point.id(), &point);
    if (!part.next_page_token().empty())
      absl::WebSafeBase64Unescape(part.next_page_token(), &entries.emplace_back().first);
  }
  std::ranges::sort(entries, {}, &std::pair<std::string, v1::Point*>::first);
  Room room;
  for (const auto& [id, point] : entries) {
    if (point == nullptr || std::cmp_equal(response.points_size(), page.size) || !room.Take(point->ByteSizeLong())) {
      response.set_next_page_token(TokenFor(id));
      break;
    }
    *response.add_points() = std::move(*point);
  }
  return absl::OkStatus();
}

absl::Status ListCollections(Backend& backend, const v1::ListCollectionsRequest& request,
                             v1::ListCollectionsResponse& response, Call& call) {
  KNN_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  KNN_ASSIGN_OR_RETURN(std::vector<v1::Collection> collections, backend.List(page.first, page.size + 1, call));
  for (v1::Collection& collection : collections) {
    if (std::cmp_equal(response.collections_size(), page.size)) {
      response.set_next_page_token(TokenFor(collection.name()));
    } else {
      *response.add_collections() = std::move(collection);
    }
  }
  return absl::OkStatus();
}

}  // namespace knn
