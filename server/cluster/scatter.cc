#include "server/cluster/scatter.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/collection/names.h"
#include "core/data/status.h"
#include "core/search/checks.h"
#include "server/cluster/records.h"

namespace knn::cluster {
namespace {

// A part may reach its log twice, and only a request id makes that harmless.
void Identify(Write& whole) {
  if (whole.request_id.empty()) whole.request_id = RandomName() + RandomName();
}

// Has each shard say whether it would refuse its part, for what it holds.
absl::Status Rehearse(Node& node, const Listing& listing, const Parts& parts, const Errand& errand) {
  std::vector<wire::AskRequest> requests;
  for (const auto& [shard, part] : parts) {
    wire::AskRequest& request = requests.emplace_back();
    request.mutable_target()->set_shard(shard);
    request.mutable_target()->set_latest(true);
    *request.mutable_rehearsal() = part;
  }
  // Each of these errors starts with "row N", and one server would name the first.
  const auto row_of = [](const absl::StatusOr<wire::AskResponse>& answer) {
    const std::string text(answer.status().message());
    return answer.ok() ? ULONG_MAX : text.starts_with("row ") ? std::strtoul(&text[4], nullptr, 10) : 0;
  };
  const Router::Answers answers = node.router.AskEach(listing, std::move(requests), errand);
  return std::ranges::min_element(answers, {}, row_of)->status();
}

absl::StatusOr<store::v1::Receipt> Send(Node& node, const Listing& listing, Parts parts, Errand& errand) {
  const wire::Write& first = parts.begin()->second;
  if (parts.size() > 1 && (first.insert_only() || (first.has_update() && !first.only_unlabeled()))) {
    KNN_RETURN_IF_ERROR(Rehearse(node, listing, parts, errand));
  }
  std::vector<wire::AskRequest> requests;
  for (auto& [shard, part] : parts) {
    requests.emplace_back().mutable_target()->set_shard(shard);
    *requests.back().mutable_write() = std::move(part);
  }
  const Router::Answers answers = node.router.AskEach(listing, std::move(requests), errand);

  store::v1::Receipt total;
  absl::Status failure;
  bool is_partly_done = false;
  for (auto answer = answers.begin(); const auto& [shard, part] : parts) {
    failure.Update(answer->status());
    if (answer->ok()) {
      const store::v1::Receipt& receipt = (*answer)->receipt();
      errand.Reached(Token::KeyOfShard(listing.uid, shard), (*answer)->position());
      total.set_inserted_count(total.inserted_count() + receipt.inserted_count());
      total.set_removed_count(total.removed_count() + receipt.removed_count());
      total.set_first_assigned(receipt.first_assigned());
      total.set_assigned_count(receipt.assigned_count());
      is_partly_done = true;
    }
    ++answer;
  }
  if (failure.ok()) return total;
  if (absl::IsUnavailable(failure))
    return At("the write may or may not be stored; retry it with the same request_id", failure);
  return is_partly_done ? At("other shards have stored their parts of the write", failure) : failure;
}

}  // namespace

absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole, Errand& errand) {
  Identify(whole);
  const TextColumn& given = whole.upserts->ids;
  if (listing.shard_count() == 1) return Send(node, listing, Split(listing, whole, given), errand);

  KNN_RETURN_IF_ERROR(CheckCategories(*listing.settings->schema, whole.upserts->rows));
  store::v1::Receipt reserved;
  if (std::optional<wire::Write> reservation = ReservationFor(whole)) {
    absl::StatusOr<store::v1::Receipt> receipt = Send(node, listing, {{0, *std::move(reservation)}}, errand);
    KNN_ASSIGN_OR_RETURN(reserved,
                         absl::IsInvalidArgument(receipt.status()) ? ReusedRequestId(whole.request_id) : receipt);
  }
  const TextColumn ids = WithAssignedIds(given, reserved.first_assigned());
  Parts parts = Split(listing, whole, ids);
  for (auto& [shard, part] : parts) {
    if (reserved.assigned_count() == 0) break;
    part.mutable_assigned()->set_floor(reserved.first_assigned());
    part.mutable_assigned()->set_count(reserved.assigned_count());
  }
  KNN_ASSIGN_OR_RETURN(store::v1::Receipt total, Send(node, listing, std::move(parts), errand));
  total.set_first_assigned(reserved.first_assigned());
  total.set_assigned_count(reserved.assigned_count());
  return total;
}

absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole,
                                           const v1::UpdatePointsRequest& request, Errand& errand) {
  Identify(whole);
  return Send(node, listing, Split(listing, whole, request), errand);
}

absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole,
                                           const v1::DeletePointsRequest& request, Errand& errand) {
  Identify(whole);
  return Send(node, listing, Split(listing, whole, request), errand);
}

absl::Status SkipIds(Node& node, const Listing& listing, uint64_t floor, Errand& errand) {
  if (floor == 0) return absl::OkStatus();
  wire::Write part;
  part.set_request_id(RandomName());
  part.mutable_reservation()->set_floor(floor);
  return Send(node, listing, {{0, std::move(part)}}, errand).status();
}

}  // namespace knn::cluster
