#include "core/collection/collection.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "core/data/status.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

std::shared_ptr<const Snapshot> SnapshotOf(const std::shared_ptr<const State>& state) {
  return {state, &state->snapshot};
}

IndexChoice ChoiceOf(const Snapshot& snapshot) {
  const v1::Index& index = snapshot.schema().spec().index();
  const std::span<const SegmentView> sealed = snapshot.views().first(snapshot.sealed_count());
  if (sealed.empty() && !index.has_auto_()) return {.index = index.kind_case(), .reason = ""};
  if (sealed.empty()) return {.index = v1::Index::kFlat, .reason = "no index has been built yet"};
  return std::ranges::max_element(sealed, {}, [](const SegmentView& view) { return view.live().count(); })
      ->segment()
      .choice();
}

v1::Collection Summarize(const std::string& name, const State& state, bool with_report) {
  const Snapshot& snapshot = state.snapshot;
  v1::Collection out;
  out.set_name(name);
  out.set_point_count(snapshot.count());
  out.set_labeled_count(snapshot.count(Eligible::kLabeled));
  out.set_targeted_count(snapshot.count(Eligible::kTargeted));
  out.set_settled(state.is_settled());
  const IndexChoice choice = ChoiceOf(snapshot);
  v1::Index::GetReflection()->MutableMessage(out.mutable_active_index(),
                                             v1::Index::descriptor()->FindFieldByNumber(choice.index));
  out.set_index_reason(choice.reason);
  if (choice.recall) out.set_measured_recall(*choice.recall);
  out.set_segment_count(snapshot.sealed_count());
  out.set_tail_size(snapshot.tail_size());
  out.set_memory_bytes(snapshot.bytes());
  if (with_report) {
    if (choice.lsh) *out.mutable_lsh() = *choice.lsh;
    if (choice.graph) *out.mutable_graph() = *choice.graph;
  }
  return out;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Collection>> Collection::Open(const std::string& name,
                                                             std::unique_ptr<Database> database,
                                                             const CollectionOptions& options, Observer* observer,
                                                             std::optional<State> stored) {
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Journal> journal,
                       Journal::Open(name, Ledger(std::move(database)), observer, std::move(stored)));
  return std::make_shared<Collection>(name, std::move(journal), options);
}

Collection::Collection(std::string name, std::unique_ptr<Journal> journal, const CollectionOptions& options)
    : name_(std::move(name)),
      options_(options),
      journal_(std::move(journal)),
      workshop_(journal_.get(), options.memory) {
  if (options_.background) builder_.emplace(journal_.get(), &workshop_, options_);
}

Collection::~Collection() {
  builder_.reset();
  journal_->EaseRestart();
}

template <typename Request>
absl::StatusOr<store::v1::Receipt> Collection::Commit(const Request& request, const IsCancelled& is_cancelled,
                                                      bool only_unlabeled) {
  const auto cancelled = [] { return absl::CancelledError("the write was cancelled"); };
  constexpr bool kAdds = !std::is_same_v<Request, v1::DeletePointsRequest>;
  if (kAdds && builder_ && !builder_->WaitForRoom(is_cancelled)) return cancelled();
  KNN_ASSIGN_OR_RETURN(Write write, Write::Read(snapshot()->space().shared_schema(), request));
  write.only_unlabeled = only_unlabeled;
  if (is_cancelled && is_cancelled()) return cancelled();
  absl::StatusOr<store::v1::Receipt> receipt = workshop_.Commit(std::move(write));
  if (builder_) builder_->NoteWrite();
  return receipt;
}

absl::Status Collection::Upsert(const v1::UpsertPointsRequest& request, v1::UpsertPointsResponse& response,
                                const IsCancelled& is_cancelled) {
  KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt, Commit(request, is_cancelled));
  Acknowledge(receipt, response);
  return absl::OkStatus();
}

absl::Status Collection::Update(const v1::UpdatePointsRequest& request, v1::UpdatePointsResponse& response,
                                const IsCancelled& is_cancelled) {
  KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt, Commit(request, is_cancelled));
  response.set_updated_count(receipt.removed_count());
  return absl::OkStatus();
}

absl::StatusOr<size_t> Collection::UpdateUnlabeled(const v1::UpdatePointsRequest& request,
                                                   const IsCancelled& is_cancelled) {
  KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt, Commit(request, is_cancelled, /*only_unlabeled=*/true));
  return receipt.removed_count();
}

absl::Status Collection::ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled) {
  absl::Status status = workshop_.ReplaceFit(made_under, fit, is_cancelled);
  if (builder_) builder_->NoteWrite();
  return status;
}

absl::Status Collection::Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled) {
  absl::Status status;
  RunInBackground([&] { status = workshop_.Alter(request, is_cancelled); });
  if (builder_) builder_->NoteWrite();
  return status;
}

absl::StatusOr<Journal::Outcomes> Collection::Follow(std::vector<Write> writes, const store::v1::LogPlace& place,
                                                     const IsCancelled& is_cancelled) {
  if (builder_ && !builder_->WaitForRoom(is_cancelled)) return absl::CancelledError("the write was cancelled");
  absl::StatusOr<Journal::Outcomes> outcomes = workshop_.Follow(std::move(writes), place);
  if (builder_) builder_->NoteWrite();
  return outcomes;
}

absl::Status Collection::Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit,
                               const store::v1::LogPlace& place, const IsCancelled& is_cancelled) {
  absl::Status status;
  RunInBackground([&] { status = workshop_.Adopt(schema, fit, place, is_cancelled); });
  if (builder_) builder_->NoteWrite();
  return status;
}

absl::Status Collection::Delete(const v1::DeletePointsRequest& request, v1::DeletePointsResponse& response) {
  KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt, Commit(request, nullptr));
  response.set_deleted_count(receipt.removed_count());
  return absl::OkStatus();
}

std::shared_ptr<const Snapshot> Collection::snapshot() const { return SnapshotOf(state()); }

absl::Status Collection::RefitForQueries(const IsCancelled& is_cancelled) {
  if (!must_refit_for_queries()) return absl::OkStatus();
  const uint64_t sequence = state()->sequence;
  // Another query, or the builder, may get there first.
  const auto plan = [&](const State& now) {
    return now.snapshot.space().fit().version() <= sequence && now.must_refit_for_queries(options_) ? now.PlanSettling()
                                                                                                    : std::nullopt;
  };
  if (workshop_.Build(plan, is_cancelled) || !journal_->CheckOpen().ok()) return absl::OkStatus();
  return absl::CancelledError("the query was cancelled");
}

absl::Status Collection::Wait(const IsCancelled& is_cancelled) {
  const bool settled = builder_ ? builder_->WaitUntilSettled(is_cancelled)
                                : workshop_.Build(std::mem_fn(&State::PlanSettling), is_cancelled).has_value();
  KNN_RETURN_IF_ERROR(journal_->CheckOpen());
  return settled ? absl::OkStatus() : absl::CancelledError("the wait was cancelled");
}

void Collection::Maintain() {
  CollectionOptions eager = options_;
  eager.idle_pieces = 0;
  workshop_.Build([&](const State& state) { return state.PlanUpkeep(eager); }, nullptr);
}

v1::Collection Collection::Describe(bool in_full) const {
  const std::shared_ptr<const State> state = journal_->state();
  v1::Collection out = Summarize(name_, *state, /*with_report=*/in_full);
  if (in_full) {
    *out.mutable_spec() = state->snapshot.schema().spec();
    *out.mutable_fit() = state->snapshot.space().fit();
  }
  return out;
}

v1::Collection Collection::DescribeShard() const { return Summarize(name_, *state(), /*with_report=*/true); }

}  // namespace knn
