#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/collection/index_cache.h"
#include "core/collection/options.h"
#include "core/collection/state.h"
#include "core/collection/write.h"
#include "core/parallel/cancellation.h"
#include "core/store/ledger.h"
#include "knn/v1/collection_service.pb.h"

namespace knn {

// Moves a collection from one state to the next, by writes and by builds, and keeps the stored records in step. A state
// is published only once its writes are on disk. Thread-safe.
class Journal {
 public:
  // Reads the stored collection, unless the caller has its state as `stored`. The observer must outlive the journal.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(std::string name, Ledger ledger, Observer* observer,
                                                       std::optional<State> stored);

  // Never waits for a write or a build.
  std::shared_ptr<const State> state() const;

  // Writes that arrive while another is being synced share the next sync.
  absl::StatusOr<store::v1::Receipt> Commit(Write write);

  // Carries out the build that `plan` picks for the current state, if any, while writes go on; then replays those
  // writes and publishes the result. Builds run one at a time. Returns the sequence that the plan was made at, or
  // nothing if the build was cancelled or the journal is closed.
  std::optional<uint64_t> Build(absl::FunctionRef<std::optional<BuildPlan>(const State&)> plan,
                                const IsCancelled& is_cancelled);

  // Changes the settings in the same way, and returns once they are stored and published.
  absl::Status Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled);
  // Likewise for State::ReplaceFit. ABORTED if the settings no longer suit a fit that was made under `made_under`.
  absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled);

  // These four are for a replica, which takes no other write. One thread calls the first two.
  // Applies and stores the writes up to `place`, and gives the outcome of each. After an error, go on from state().
  using Outcomes = std::vector<absl::StatusOr<store::v1::Receipt>>;
  absl::StatusOr<Outcomes> Follow(std::vector<Write> writes, const store::v1::LogPlace& place) noexcept;
  // Likewise for the settings at `place`, which it rebuilds under.
  absl::Status Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit, const store::v1::LogPlace& place,
                     const IsCancelled& is_cancelled);
  // Whether the write would be refused now.
  absl::Status Rehearse(Write write);
  // A state, and the receipts as of that state.
  absl::StatusOr<std::shared_ptr<const State>> StateWithReceipts(Batch& receipts);

  // Saves the indexes, and shortens the log, for the next start. A failure is only reported, as it costs no more than
  // time then.
  void EaseRestart();
  bool HasCachedEveryIndex() { return index_cache_.Covers(state()->snapshot); }

  // Lets go of the database. Writes then fail with NOT_FOUND, and builds do nothing.
  void Close();
  // That NOT_FOUND, once it is closed.
  absl::Status CheckOpen() const;

 private:
  enum class Doubt { kPoints, kSettings };

  // Gives the schema that a change leads to from a state, or refuses the change.
  using PlanChange = absl::FunctionRef<absl::StatusOr<std::shared_ptr<const Schema>>(const State&)>;
  using MakeChange = absl::FunctionRef<void(State&, const std::shared_ptr<const Schema>&)>;

  struct Pending {
    Write write;
    std::optional<absl::StatusOr<store::v1::Receipt>> outcome;
  };

  Journal(std::string name, Ledger ledger, Observer* observer);

  // ABORTED unless the write with that id has been stored, or soon is.
  absl::Status AwaitWrite(const std::string& request_id);

  // These need write_mutex_.
  absl::Status Load();
  absl::Status Secure();
  absl::Status Recover();
  // Running out of memory halfway could leave the disk ahead of the state, so it ends the process instead.
  absl::Status CommitGroup(const std::vector<Pending*>& group) noexcept;
  absl::StatusOr<std::optional<store::v1::Receipt>> FindEarlier(const Write& write, const std::vector<Record>& staged,
                                                                Ledger::Time now);
  // Applies a write to `state` and adds its record to `records`, unless it is a retry of the `earlier` one.
  static absl::StatusOr<store::v1::Receipt> Stage(Write& write, const std::optional<store::v1::Receipt>& earlier,
                                                  State& state, std::vector<Record>& records);
  // These two publish what they have stored.
  absl::Status Store(std::vector<Record> records, State next, Ledger::Time now);
  absl::Status StoreSettings(State next, bool is_refit, std::chrono::steady_clock::time_point start);
  // Refuses to go on from a state that a failed write has left behind.
  absl::Status CheckInStep();
  // Refuses a change that does not come from a replica's log, and any once it is closed.
  absl::Status CheckOwn() const;
  void Publish(State state);

  // Applies to `built` the writes that came during its build, each once `check` has passed it. Returns with
  // write_mutex_ held by `write_lock`, and with false if the build has been overtaken by a reload or by Close.
  absl::StatusOr<bool> Replay(State& built, std::unique_lock<std::mutex>& write_lock,
                              absl::FunctionRef<absl::Status(const Change&)> check);
  absl::Status Alter(PlanChange plan, MakeChange make, const IsCancelled& is_cancelled);
  // Returns false if it has been overtaken. Needs build_mutex_.
  absl::StatusOr<bool> TryToAlter(PlanChange plan, MakeChange make, const IsCancelled& is_cancelled);

  const std::string name_;
  Observer& observer_;
  IndexCache index_cache_;

  std::atomic<bool> closed_ = false;
  std::mutex build_mutex_;  // Held through a build. Taken before write_mutex_.

  std::mutex write_mutex_;  // Guards the next three, and is held to publish.
  std::optional<Ledger> ledger_;
  std::optional<Doubt> unsure_;                // A write of this failed, and may be on disk all the same.
  std::optional<std::vector<Change>> replay_;  // What the running build has yet to see.
  std::condition_variable stored_;

  mutable std::mutex mutex_;  // Guards the next two. Taken last, and held only for a moment.
  std::shared_ptr<const State> state_;
  std::vector<Pending*> queue_;
};

}  // namespace knn
