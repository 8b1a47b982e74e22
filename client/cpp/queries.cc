// Search, Classify and Regress, which differ only in their messages.
#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "client/cpp/merge.h"
#include "client/cpp/packed_rows.h"
#include "client/cpp/transport.h"
#include "knn/v1/features.h"
#include "knn/v1/limits.h"

namespace knn::client {
namespace {

// With two requests under way, the server starts on one while the other's reply travels.
constexpr size_t kInFlight = 2;
// Parts are much smaller than the limits allow, so that the caller's work on one overlaps the server's on the next,
// but hold enough queries to occupy the server's cores.
constexpr size_t kHitsPerPart = 65'536;
constexpr size_t kFewestQueries = 64;
constexpr size_t kMostQueries = limits::kHitsPerRequest / limits::kTargets;
static_assert(kFewestQueries * limits::kMaxK <= limits::kHitsPerRequest);

template <typename Request>
struct Rpc;

template <>
struct Rpc<v1::SearchRequest> {
  static constexpr std::string_view kUnary = "QueryService/Search";
  static constexpr std::string_view kStream = "QueryService/SearchStream";
  using Messages = std::pair<v1::SearchStreamRequest, v1::SearchStreamResponse>;
};

template <>
struct Rpc<v1::ClassifyRequest> {
  static constexpr std::string_view kUnary = "QueryService/Classify";
  static constexpr std::string_view kStream = "QueryService/ClassifyStream";
  using Messages = std::pair<v1::ClassifyStreamRequest, v1::ClassifyStreamResponse>;
};

template <>
struct Rpc<v1::RegressRequest> {
  static constexpr std::string_view kUnary = "QueryService/Regress";
  static constexpr std::string_view kStream = "QueryService/RegressStream";
  using Messages = std::pair<v1::RegressStreamRequest, v1::RegressStreamResponse>;
};

// Splits the batches of queries that share one request's settings.
class QuerySplitter {
 public:
  template <typename Request>
  QuerySplitter(const Transport& transport, const Request& settings)
      : transport_(transport),
        collection_(settings.collection()),
        settings_bytes_(settings.ByteSizeLong()),
        k_(settings.k() == 0 && settings.has_radius() ? limits::kMaxK : settings.k()) {}

  absl::StatusOr<std::vector<Part>> Parts(const PackedRows& rows, bool by_id) {
    const bool needs_spec = (k_ == 0 && rows.size() > kFewestQueries) || (by_id && rows.size() > kSafeIds);
    if (needs_spec && !has_spec_) {
      if (absl::Status status = FetchSpec(); !status.ok()) return status;
    }
    const size_t most = by_id ? std::min(most_ids_, kMostQueries) : kMostQueries;
    const size_t max_rows = std::clamp(kHitsPerPart / std::max<size_t>(k_, 1), kFewestQueries, most);
    return Split(rows.size(), max_rows, settings_bytes_ + rows.FixedBytes(),
                 [&](size_t row) { return rows.RowBytes(row); });
  }

 private:
  absl::Status FetchSpec() {
    v1::GetCollectionRequest request;
    request.set_collection(collection_);
    v1::GetCollectionResponse reply;
    absl::Status status = transport_.Call("CollectionService/GetCollection", request, &reply);
    if (k_ == 0) k_ = reply.collection().spec().default_k();
    most_ids_ = MostIds(reply.collection().spec());
    has_spec_ = true;
    return status;
  }

  const Transport& transport_;
  std::string collection_;
  size_t settings_bytes_;
  size_t k_;
  size_t most_ids_ = kSafeIds;
  bool has_spec_ = false;
};

// The server numbers the rows of its own request, so its complaint about a later part needs that part's place.
absl::Status FromQuery(size_t first_query, const absl::Status& status) {
  if (first_query == 0 || !(absl::IsInvalidArgument(status) || absl::IsNotFound(status))) return status;
  return {status.code(), absl::StrCat("counting from query ", first_query, ": ", status.message())};
}

template <typename Request, typename Response>
using Sender = std::function<absl::Status(Request& request, Response* reply)>;

template <typename Request, typename Response>
Sender<Request, Response> Unary(const Transport& transport) {
  return [&](Request& request, Response* reply) { return transport.Call(Rpc<Request>::kUnary, request, reply); };
}

// Which requests get a thread of their own. The others run on the caller's when their reply is due.
enum class Threads : uint8_t { kNone, kOfSplitBatches, kAll };

// Sends the source's queries part by part and hands the replies to the sink in order.
template <typename Request, typename Response>
absl::Status Pipe(const Transport& transport, const Sender<Request, Response>& send, Threads threads,
                  const Request& settings, const QuerySource& source, const ReplySink<Response>& sink) {
  struct Flight {
    size_t first_query;
    std::unique_ptr<Response> reply;
    // Declared last, as its destructor waits for the thread that fills in the reply.
    std::future<absl::Status> status;
  };
  std::deque<Flight> flights;
  const auto land = [&] {
    Flight flight = std::move(flights.front());
    flights.pop_front();
    const absl::Status status = flight.status.get();
    return status.ok() ? sink(flight.first_query, *flight.reply) : FromQuery(flight.first_query, status);
  };

  QuerySplitter splitter(transport, settings);
  for (size_t sent = 0;;) {
    v1::Features batch;
    const absl::StatusOr<bool> more = source(&batch);
    if (!more.ok()) return more.status();
    if (!*more) break;
    const absl::StatusOr<PackedRows> rows = PackedRows::Of(batch);
    if (!rows.ok()) return rows.status();
    const absl::StatusOr<std::vector<Part>> parts = splitter.Parts(*rows, batch.has_ids());
    if (!parts.ok()) return parts.status();
    const bool overlaps = threads == Threads::kAll || (threads == Threads::kOfSplitBatches && parts->size() > 1);
    const std::launch launch = overlaps ? std::launch::async : std::launch::deferred;
    for (const Part part : *parts) {
      Request request = settings;
      *request.mutable_query() = rows->Copy(part);
      // The next request leaves as soon as the oldest is answered, before the sink spends time on that answer.
      if (flights.size() == kInFlight) flights.front().status.wait();
      auto reply = std::make_unique<Response>();
      auto task = [&send, request = std::move(request), out = reply.get()]() mutable { return send(request, out); };
      flights.push_back({sent + part.begin, std::move(reply), std::async(launch, std::move(task))});
      if (flights.size() <= kInFlight) continue;
      if (absl::Status status = land(); !status.ok()) return status;
    }
    sent += parts->back().end;
  }
  while (!flights.empty()) {
    if (absl::Status status = land(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::StatusOr<Response> Answer(const Transport& transport, const Sender<Request, Response>& send, Threads threads,
                                Request request) {
  Response whole;
  absl::Status status;
  if (IsBatch(request.query())) {
    const std::unique_ptr<v1::Features> queries(request.release_query());
    const absl::StatusOr<PackedRows> rows = PackedRows::Of(*queries);
    if (!rows.ok()) return rows.status();
    const QuerySource once = [&](v1::Features* batch) {
      batch->Swap(queries.get());
      return IsBatch(*batch);
    };
    status = Pipe<Request, Response>(transport, send, threads, request, once, [&](size_t first, const Response& part) {
      if constexpr (std::is_same_v<Response, v1::SearchResponse>) {
        if (first == 0) Foresee(part, rows->size(), &whole);
      }
      Merge(part, first, &whole);
      return absl::OkStatus();
    });
  } else {
    status = send(request, &whole);
  }
  if (!status.ok()) return status;
  return whole;
}

template <typename Response, typename Request>
absl::StatusOr<Response> AnswerUnary(const Transport& transport, Request request) {
  return Answer(transport, Unary<Request, Response>(transport), Threads::kOfSplitBatches, std::move(request));
}

template <typename Request, typename Response>
absl::Status PipeUnary(const Transport& transport, const Request& settings, const QuerySource& source,
                       const ReplySink<Response>& sink) {
  return Pipe(transport, Unary<Request, Response>(transport), Threads::kAll, settings, source, sink);
}

}  // namespace

absl::StatusOr<v1::SearchResponse> Client::Search(v1::SearchRequest request) const {
  return AnswerUnary<v1::SearchResponse>(*transport_, std::move(request));
}

absl::StatusOr<v1::ClassifyResponse> Client::Classify(v1::ClassifyRequest request) const {
  return AnswerUnary<v1::ClassifyResponse>(*transport_, std::move(request));
}

absl::StatusOr<v1::RegressResponse> Client::Regress(v1::RegressRequest request) const {
  return AnswerUnary<v1::RegressResponse>(*transport_, std::move(request));
}

absl::Status Client::Search(const v1::SearchRequest& settings, const QuerySource& source,
                            const ReplySink<v1::SearchResponse>& sink) const {
  return PipeUnary(*transport_, settings, source, sink);
}

absl::Status Client::Classify(const v1::ClassifyRequest& settings, const QuerySource& source,
                              const ReplySink<v1::ClassifyResponse>& sink) const {
  return PipeUnary(*transport_, settings, source, sink);
}

absl::Status Client::Regress(const v1::RegressRequest& settings, const QuerySource& source,
                             const ReplySink<v1::RegressResponse>& sink) const {
  return PipeUnary(*transport_, settings, source, sink);
}

template <typename Request, typename Response>
QueryStream<Request, Response>::QueryStream(std::shared_ptr<const Transport> transport)
    : transport_(std::move(transport)), duplex_(transport_->Open(Rpc<Request>::kStream)) {}

template <typename Request, typename Response>
QueryStream<Request, Response>::QueryStream(QueryStream&&) noexcept = default;

// Swapping keeps the old stream's transport alive until that stream has closed.
template <typename Request, typename Response>
QueryStream<Request, Response>& QueryStream<Request, Response>::operator=(QueryStream&& other) noexcept {
  transport_.swap(other.transport_);
  duplex_.swap(other.duplex_);
  return *this;
}

template <typename Request, typename Response>
QueryStream<Request, Response>::~QueryStream() = default;

template <typename Request, typename Response>
absl::StatusOr<Response> QueryStream<Request, Response>::Ask(Request request) {
  const Sender<Request, Response> send = [&](Request& part, Response* reply) {
    auto [outgoing, incoming] = typename Rpc<Request>::Messages();
    outgoing.mutable_request()->Swap(&part);
    absl::Status status = duplex_->Exchange(outgoing, &incoming);
    reply->Swap(incoming.mutable_response());
    return status;
  };
  return Answer(*transport_, send, Threads::kNone, std::move(request));
}

template class QueryStream<v1::SearchRequest, v1::SearchResponse>;
template class QueryStream<v1::ClassifyRequest, v1::ClassifyResponse>;
template class QueryStream<v1::RegressRequest, v1::RegressResponse>;

}  // namespace knn::client
