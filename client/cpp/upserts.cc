// UpsertPoints, for a call of any size.
#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "client/cpp/packed_rows.h"
#include "client/cpp/transport.h"
#include "client/cpp/utf8.h"
#include "knn/v1/features.h"
#include "knn/v1/limits.h"

namespace knn::client {
namespace {

constexpr std::string_view kUpsert = "PointService/UpsertPoints";

// A row given by names counts as many cells as the collection has columns, however few it spells out.
absl::StatusOr<size_t> MaxPoints(const Client& client, const v1::UpsertPointsRequest& request) {
  const bool could_overflow = request.points_size() * limits::kDimensions > limits::kCellsPerRequest;
  if (!could_overflow || !request.points(0).has_row()) return limits::kRowsPerRequest;
  const absl::StatusOr<v1::Collection> collection = client.GetCollection(request.collection());
  if (!collection.ok()) return collection.status();
  const size_t columns = std::max(1, collection->spec().table().columns_size());
  return std::min(limits::kRowsPerRequest, limits::kCellsPerRequest / columns);
}

// `packed` is the request's batch of features, if it has one.
absl::StatusOr<std::vector<Part>> SplitPoints(const Client& client, const v1::UpsertPointsRequest& request,
                                              const std::optional<PackedRows>& packed) {
  const size_t points = request.points_size();
  const size_t rows = packed ? packed->size() : points;
  if (points != 0 && points != rows) {
    return absl::InvalidArgumentError(absl::StrCat("there are ", points, " points but ", rows, " rows of features"));
  }
  const absl::StatusOr<size_t> max_points = MaxPoints(client, request);
  if (!max_points.ok()) return max_points.status();
  return Split(rows, *max_points, packed ? packed->FixedBytes() : 0, [&](size_t row) {
    return (packed ? packed->RowBytes(row) : 0) +
           (points == 0 ? 0 : request.points(row).ByteSizeLong() + kFieldOverhead);
  });
}

// Appends without a copy.
void Take(google::protobuf::RepeatedPtrField<std::string>& from, google::protobuf::RepeatedPtrField<std::string>& to) {
  std::vector<std::string*> texts(from.size());
  from.ExtractSubrange(0, from.size(), texts.data());
  for (std::string* text : texts) to.AddAllocated(text);
}

// Sends each part before the reply to the one that it must follow, so that the server reads one while it stores the
// other. Once the server turns that down, or has no room for two, each waits its turn.
absl::StatusOr<v1::UpsertPointsResponse> UpsertInParts(const Transport& transport, std::span<const Part> parts,
                                                       absl::FunctionRef<v1::UpsertPointsRequest(Part)> piece_for) {
  struct Flight {
    v1::UpsertPointsRequest piece;
    bool overlaps;
    v1::UpsertPointsResponse reply = {};
    // Declared last, as its destructor waits for the thread that uses the others.
    std::future<absl::Status> status = {};
  };
  const auto send = [&](Flight& flight) { return transport.Call(kUpsert, flight.piece, &flight.reply); };
  std::deque<Flight> flights;
  v1::UpsertPointsResponse whole;
  for (size_t sent = 0, done = 0, depth = 2; done < parts.size(); ++done) {
    for (; sent < parts.size() && flights.size() < depth; ++sent) {
      Flight& flight = flights.emplace_back(Flight{.piece = piece_for(parts[sent]), .overlaps = depth > 1});
      v1::UpsertPointsRequest& piece = flight.piece;
      if (sent > 0) piece.set_after_request_id(sent > done ? IdOfPart(piece.request_id(), parts[sent - 1]) : "");
      piece.set_request_id(IdOfPart(piece.request_id(), parts[sent]));
      flight.status = std::async(std::launch::async, send, std::ref(flight));
    }
    Flight& oldest = flights.front();
    absl::Status status = oldest.status.get();
    if (oldest.overlaps && (absl::IsAborted(status) || absl::IsResourceExhausted(status))) {
      depth = 1;
      if (flights.size() > 1) flights.back().status.wait();
      if (done > 0) oldest.piece.clear_after_request_id();
      status = send(oldest);
    }
    if (!status.ok()) return After(parts[done], "points were stored", status);
    whole.set_inserted_count(whole.inserted_count() + oldest.reply.inserted_count());
    whole.set_replaced_count(whole.replaced_count() + oldest.reply.replaced_count());
    Take(*oldest.reply.mutable_assigned_ids(), *whole.mutable_assigned_ids());
    flights.pop_front();
  }
  return whole;
}

// `packed` is the request's batch of features, or stands in for one.
absl::StatusOr<v1::UpsertPointsResponse> Upsert(const Client& client, const Transport& transport,
                                                v1::UpsertPointsRequest& request,
                                                const std::optional<PackedRows>& packed) {
  if (request.request_id().empty()) request.set_request_id(NewRequestId());
  const absl::StatusOr<std::vector<Part>> parts = SplitPoints(client, request, packed);
  if (!parts.ok()) return parts.status();
  if (parts->size() == 1) {
    if (packed && !request.has_features()) *request.mutable_features() = packed->Copy(parts->front());
    v1::UpsertPointsResponse reply;
    if (absl::Status status = transport.Call(kUpsert, request, &reply); !status.ok()) return status;
    return reply;
  }

  if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
  google::protobuf::RepeatedPtrField<v1::Point> points;
  points.Swap(request.mutable_points());
  const std::unique_ptr<v1::Features> features(packed ? request.release_features() : nullptr);
  return UpsertInParts(transport, *parts, [&](Part part) {
    v1::UpsertPointsRequest piece = request;
    if (packed) *piece.mutable_features() = packed->Copy(part);
    for (size_t row = part.begin; row < part.end && !points.empty(); ++row) piece.add_points()->Swap(&points[row]);
    return piece;
  });
}

}  // namespace

absl::StatusOr<v1::UpsertPointsResponse> Client::UpsertPoints(v1::UpsertPointsRequest request) const {
  if (!IsBatch(request.features())) return Upsert(*this, *transport_, request, std::nullopt);
  absl::StatusOr<PackedRows> rows = PackedRows::Of(request.features());
  return rows.ok() ? Upsert(*this, *transport_, request, *std::move(rows)) : rows.status();
}

absl::StatusOr<v1::UpsertPointsResponse> Client::UpsertPoints(v1::UpsertPointsRequest request,
                                                              std::span<const float> vectors, size_t dimensions) const {
  if (request.has_features()) return absl::InvalidArgumentError("the request has features as well as the vectors");
  absl::StatusOr<PackedRows> rows = PackedRows::Of(vectors, dimensions);
  return rows.ok() ? Upsert(*this, *transport_, request, *std::move(rows)) : rows.status();
}

}  // namespace knn::client
