// The calls on collections and points. Upserts, queries, backups and learning have files of their own.
#include "client/cpp/client.h"

#include <algorithm>
#include <future>
#include <random>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cpp/split.h"
#include "client/cpp/transport.h"
#include "client/cpp/utf8.h"
#include "knn/v1/limits.h"

namespace knn::client {
namespace {

template <typename Request>
Request RequestFor(const std::string& collection) {
  Request request;
  request.set_collection(collection);
  return request;
}

template <typename Response>
absl::StatusOr<v1::Collection> CallForCollection(const Transport& transport, std::string_view method,
                                                 const google::protobuf::Message& request) {
  Response reply;
  if (absl::Status status = transport.Call(method, request, &reply); !status.ok()) return status;
  return std::move(*reply.mutable_collection());
}

// Visits each page on this thread, while another fetches the next.
template <typename Response, typename Request, typename Visitor>
absl::Status ForEachPage(const Transport& transport, std::string_view method, Request request, const Visitor& visit) {
  // A page of table rows is some hundred thousand small objects, which an arena frees at once.
  struct Page {
    google::protobuf::Arena arena;
    Response* reply = google::protobuf::Arena::CreateMessage<Response>(&arena);
    absl::Status status;
  };
  request.set_page_size(limits::kPageSize);
  const auto fetch = [&] {
    auto page = std::make_unique<Page>();
    page->status = transport.Call(method, request, page->reply);
    return page;
  };
  for (auto next = std::async(std::launch::deferred, fetch); next.valid();) {
    const std::unique_ptr<Page> page = next.get();
    if (!page->status.ok()) return page->status;
    request.set_page_token(page->reply->next_page_token());
    if (!request.page_token().empty()) next = std::async(std::launch::async, fetch);
    if (absl::Status status = visit(*page->reply); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Part>> SplitIds(std::span<const std::string> ids, size_t max_rows) {
  const auto bad = std::ranges::find_if_not(ids, IsUtf8);
  if (bad != ids.end()) {
    return absl::InvalidArgumentError(absl::StrCat("ids[", bad - ids.begin(), "] is not valid UTF-8"));
  }
  return Split(ids.size(), max_rows, 0, [&](size_t row) { return ids[row].size() + kFieldOverhead; });
}

absl::StatusOr<uint64_t> Delete(const Transport& transport, v1::DeletePointsRequest request,
                                const std::string& request_id) {
  request.set_request_id(request_id.empty() ? NewRequestId() : request_id);
  v1::DeletePointsResponse reply;
  if (absl::Status status = transport.Call("PointService/DeletePoints", request, &reply); !status.ok()) return status;
  return reply.deleted_count();
}

}  // namespace

std::string NewRequestId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
}

Client::Client(Options options) : transport_(std::make_shared<Transport>(std::move(options))) {}

absl::StatusOr<v1::Collection> Client::CreateCollection(const std::string& name, const v1::CollectionSpec& spec,
                                                        const std::optional<v1::Fit>& fit) const {
  auto request = RequestFor<v1::CreateCollectionRequest>(name);
  *request.mutable_spec() = spec;
  if (fit) *request.mutable_fit() = *fit;
  return CallForCollection<v1::CreateCollectionResponse>(*transport_, "CollectionService/CreateCollection", request);
}

absl::StatusOr<v1::Collection> Client::GetCollection(const std::string& name) const {
  return CallForCollection<v1::GetCollectionResponse>(*transport_, "CollectionService/GetCollection",
                                                      RequestFor<v1::GetCollectionRequest>(name));
}

absl::StatusOr<std::vector<v1::Collection>> Client::ListCollections() const {
  std::vector<v1::Collection> all;
  absl::Status status = ForEachPage<v1::ListCollectionsResponse>(
      *transport_, "CollectionService/ListCollections", v1::ListCollectionsRequest(), [&](const auto& page) {
        all.insert(all.end(), page.collections().begin(), page.collections().end());
        return absl::OkStatus();
      });
  if (!status.ok()) return status;
  return all;
}

absl::StatusOr<v1::Collection> Client::UpdateCollection(const v1::UpdateCollectionRequest& request) const {
  return CallForCollection<v1::UpdateCollectionResponse>(*transport_, "CollectionService/UpdateCollection", request);
}

absl::Status Client::DeleteCollection(const std::string& name) const {
  v1::DeleteCollectionResponse reply;
  return transport_->Call("CollectionService/DeleteCollection", RequestFor<v1::DeleteCollectionRequest>(name), &reply);
}

absl::StatusOr<v1::Collection> Client::WaitCollection(const std::string& name) const {
  return CallForCollection<v1::WaitCollectionResponse>(*transport_, "CollectionService/WaitCollection",
                                                       RequestFor<v1::WaitCollectionRequest>(name));
}

absl::Status Client::SetAlias(const std::string& alias, const std::string& collection) const {
  auto request = RequestFor<v1::SetAliasRequest>(collection);
  request.set_alias(alias);
  v1::SetAliasResponse reply;
  return transport_->Call("CollectionService/SetAlias", request, &reply);
}

absl::Status Client::DeleteAlias(const std::string& alias) const {
  v1::DeleteAliasRequest request;
  request.set_alias(alias);
  v1::DeleteAliasResponse reply;
  return transport_->Call("CollectionService/DeleteAlias", request, &reply);
}

absl::StatusOr<uint64_t> Client::UpdatePoints(v1::UpdatePointsRequest request) const {
  constexpr std::string_view kMethod = "PointService/UpdatePoints";
  if (request.request_id().empty()) request.set_request_id(NewRequestId());
  size_t most = kSafeIds;
  if (std::cmp_greater(request.updates_size(), most)) {
    const absl::StatusOr<v1::Collection> collection = GetCollection(request.collection());
    if (!collection.ok()) return collection.status();
    most = MostIds(collection->spec());
  }
  const std::vector<Part> parts = Split(request.updates_size(), most, 0, [&](size_t row) {
    return request.updates(row).ByteSizeLong() + kFieldOverhead;
  });
  v1::UpdatePointsResponse reply;
  if (parts.size() == 1) {
    if (absl::Status status = transport_->Call(kMethod, request, &reply); !status.ok()) return status;
    return reply.updated_count();
  }

  if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
  google::protobuf::RepeatedPtrField<v1::PointUpdate> updates;
  updates.Swap(request.mutable_updates());
  // The sum of the replies would count a point once for each part that names it.
  absl::flat_hash_set<std::string> ids;
  for (const v1::PointUpdate& update : updates) ids.insert(update.id());
  for (const Part part : parts) {
    v1::UpdatePointsRequest piece = request;
    for (size_t row = part.begin; row < part.end; ++row) piece.add_updates()->Swap(&updates[row]);
    piece.set_request_id(IdOfPart(request.request_id(), part));
    const absl::Status status = transport_->Call(kMethod, piece, &reply);
    if (!status.ok()) return After(part, "updates were applied", status);
  }
  return ids.size();
}

absl::StatusOr<v1::GetPointsResponse> Client::GetPoints(const std::string& collection,
                                                        std::span<const std::string> ids) const {
  // The ids that a full reply leaves over are sent again, so a request holds no more than a page of them.
  const absl::StatusOr<std::vector<Part>> parts = SplitIds(ids, limits::kPageSize);
  if (!parts.ok()) return parts.status();
  v1::GetPointsResponse whole;
  for (Part part : *parts) {
    while (part.begin < part.end) {
      auto request = RequestFor<v1::GetPointsRequest>(collection);
      request.mutable_ids()->Add(ids.begin() + part.begin, ids.begin() + part.end);
      v1::GetPointsResponse reply;
      if (absl::Status status = transport_->Call("PointService/GetPoints", request, &reply); !status.ok()) {
        return status;
      }
      part.begin = part.end - reply.remaining_count();
      for (v1::Point& point : *reply.mutable_points()) whole.add_points()->Swap(&point);
      whole.mutable_missing_ids()->MergeFrom(reply.missing_ids());
    }
  }
  return whole;
}

absl::Status Client::ListPoints(const std::string& collection,
                                const std::function<absl::Status(const v1::Point&)>& visit,
                                const std::optional<v1::Filter>& filter) const {
  auto request = RequestFor<v1::ListPointsRequest>(collection);
  if (filter) *request.mutable_filter() = *filter;
  return ForEachPage<v1::ListPointsResponse>(*transport_, "PointService/ListPoints", std::move(request),
                                             [&](const auto& page) {
                                               for (const v1::Point& point : page.points()) {
                                                 if (absl::Status status = visit(point); !status.ok()) return status;
                                               }
                                               return absl::OkStatus();
                                             });
}

absl::StatusOr<uint64_t> Client::DeletePoints(const std::string& collection, std::span<const std::string> ids,
                                              const std::string& request_id) const {
  const absl::StatusOr<std::vector<Part>> parts = SplitIds(ids, limits::kRowsPerRequest);
  if (!parts.ok()) return parts.status();
  uint64_t deleted = 0;
  for (const Part part : *parts) {
    auto request = RequestFor<v1::DeletePointsRequest>(collection);
    request.mutable_ids()->Add(ids.begin() + part.begin, ids.begin() + part.end);
    const absl::StatusOr<uint64_t> count =
        Delete(*transport_, std::move(request), request_id.empty() ? "" : IdOfPart(request_id, part));
    if (!count.ok()) return parts->size() == 1 ? count.status() : After(part, "ids were deleted", count.status());
    deleted += *count;
  }
  return deleted;
}

absl::StatusOr<uint64_t> Client::DeleteMatchingPoints(const std::string& collection, const v1::Filter& filter,
                                                      const std::string& request_id) const {
  auto request = RequestFor<v1::DeletePointsRequest>(collection);
  *request.mutable_filter() = filter;
  return Delete(*transport_, std::move(request), request_id);
}

absl::StatusOr<uint64_t> Client::DeleteAllPoints(const std::string& collection, const std::string& request_id) const {
  auto request = RequestFor<v1::DeletePointsRequest>(collection);
  request.set_all(true);
  return Delete(*transport_, std::move(request), request_id);
}

}  // namespace knn::client
