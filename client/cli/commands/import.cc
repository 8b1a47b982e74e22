// import reads a file once to check it and once to send it, so that it holds only a batch or two in memory.
#include <csignal>
#include <future>
#include <thread>

#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/import_check.h"
#include "client/cli/commands/resume_point.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/index_report.h"
#include "client/cli/spec/metric_flags.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/output.h"
#include "client/cli/text/progress_bar.h"
#include "client/cpp/client.h"

namespace knn::cli {
namespace {

constexpr size_t kBatchRows = 25'000;
// Few enough to stay in the cache.
constexpr size_t kCheckedRows = 1'000;

volatile std::sig_atomic_t interrupted = 0;

// While it lives, a first SIGINT or SIGTERM only sets `interrupted`, so that the import can say how to resume.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted = 1; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, &old_interrupt_);
    sigaction(SIGTERM, &action, &old_terminate_);
  }
  ~DeferredInterrupts() {
    sigaction(SIGINT, &old_interrupt_, nullptr);
    sigaction(SIGTERM, &old_terminate_, nullptr);
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

 private:
  struct sigaction old_interrupt_{};
  struct sigaction old_terminate_{};
};

class Importer {
 public:
  Importer(const Target& target, const ImportFlags& flags)
      : target_(target),
        flags_(flags),
        file_(flags.file.path),
        source_(OpenSource(file_, flags.file)),
        replace_(!flags.file.columns.id.empty() || !flags.file.ids.empty()),
        reached_(flags.resume.empty() ? ResumePoint{client::NewRequestId()}
                                      : ParseResumePoint(flags.resume, file_.Checksum())) {}

  void Run() {
    absl::StatusOr<v1::Collection> found = target_.client.GetCollection(target_.name);
    const bool exists = !absl::IsNotFound(found.status()) || !flags_.resume.empty();
    const Checked checked = exists ? CheckAgainst(Usable(std::move(found))) : CheckAsNew();
    rows_ = checked.rows;
    if (!exists && !flags_.dry_run)
      Must(target_.client.CreateCollection(target_.name, collection_.spec(), ChooseFit()));
    for (const std::string& line : AlignColumns(DescribeColumns(collection_.spec()))) Note(line);
    for (const std::string& doubt : checked.doubts) Note("note: " + doubt);
    if (flags_.dry_run) {
      Note(Cat(target_.name, ": ", Count(rows_, "row"), " checked, and none sent"));
      return;
    }

    try {
      Send();
    } catch (const Failure& failure) {
      Note(Cat("stopped after ", reached_.row, " of ", Count(rows_, "row"), "; to resume within 24 hours",
               flags_.file.path == "-" ? ", give the same input to:" : ":"));
      Note("  " + ResumeCommand(flags_.command_line, reached_, file_.Checksum()));
      throw;
    }
    Note(Cat(target_.name, ": ", Count(inserted_, "row"), " inserted, ", replaced_, " replaced"));
    const absl::StatusOr<v1::Collection> settled = target_.client.WaitCollection(collection_.name());
    if (!settled.ok()) {
      Fail("every row is stored, but the wait for the index failed: ", std::string(settled.status().message()));
    }
    NoteRecall(*settled);
  }

 private:
  struct Checked {
    size_t rows = 0;
    std::vector<std::string> doubts;
  };

  Checked CheckAgainst(v1::Collection stored) {
    collection_ = std::move(stored);
    CheckSettings(flags_.settings, collection_.spec());
    *collection_.mutable_spec() = source_->AdaptSpec(collection_.spec());
    return Check(collection_);
  }

  // Types come from the whole file. Meanwhile it is checked under a guess at them, which nearly always holds.
  Checked CheckAsNew() {
    const auto named = [&](v1::CollectionSpec spec) {
      ApplySettings(flags_.settings, &spec);
      v1::Collection collection;
      collection.set_name(target_.name);
      *collection.mutable_spec() = std::move(spec);
      return collection;
    };
    std::optional<v1::CollectionSpec> guess;
    // A covariance may come from a pipe, which can be read only once. A failure here is found again below.
    if (flags_.settings.metric.covariance.empty()) Caught([&] { guess = source_->GuessSpec(); }).IgnoreError();
    std::packaged_task<Checked(std::stop_token)> task(
        [&](const std::stop_token& stop) { return Check(named(*guess), stop); });
    std::future<Checked> early = task.get_future();
    std::jthread checker = guess ? std::jthread(std::move(task)) : std::jthread();

    const v1::CollectionSpec spec = source_->InferSpec(NamedMetric(flags_.settings.metric));
    collection_ = named(spec);
    if (guess && guess->SerializeAsString() == spec.SerializeAsString()) return early.get();
    checker = std::jthread();
    return Check(collection_);
  }

  // An exported fit holds only under the transform that it was made for.
  std::optional<v1::Fit> ChooseFit() const {
    std::optional<v1::Fit> fit = source_->FrozenFit();
    const SettingFlags& settings = flags_.settings;
    if (!fit || (settings.metric == MetricFlags() && settings.scale.empty() && settings.feature_weights.empty()))
      return fit;
    Note(Cat("note: the frozen fit ", fit->has_projection() ? "and the projection " : "", "in ", file_.name(),
             " will not be kept, as the flags give a metric, a scaling or weights"));
    return std::nullopt;
  }

  // A check that can be stopped runs beside another pass, and leaves the progress bar to that.
  Checked Check(const v1::Collection& collection, const std::stop_token& stop = {}) const {
    const std::unique_ptr<RowReader> reader = source_->Open(collection.spec(), Reading::kPoints);
    // An import that resumes has stored some of its own ids. The server still refuses any other.
    const bool refuse_stored = !replace_ && flags_.resume.empty() && collection.point_count() > 0;
    ImportCheck check(target_, collection, *reader, refuse_stored);
    ProgressBar bar("checking");
    for (Rows rows; (rows = reader->Read(kCheckedRows, std::move(rows))).size() > 0;) {
      if (stop.stop_requested()) return {};
      check.Add(rows);
      if (!stop.stop_possible()) bar.Update(reader->progress());
    }
    check.Finish(*source_);
    return {check.rows(), check.Doubts()};
  }

  // Batches go one at a time, since assigned ids follow their order, but the next is read while one is under way.
  void Send() {
    const DeferredInterrupts deferred;
    const std::unique_ptr<RowReader> reader = source_->Open(collection_.spec(), Reading::kPoints);
    ProgressBar bar("importing");
    Rows rows = reader->Read(kBatchRows);
    size_t skipped = 0;
    for (; skipped < reached_.row && rows.size() > 0; rows = reader->Read(kBatchRows)) skipped += rows.size();
    if (skipped != reached_.row) Fail("cannot resume: the flags differ from those of the import that failed");

    while (const size_t count = rows.size()) {
      if (interrupted != 0) Fail("interrupted");
      auto pending = std::async(std::launch::async, &Importer::Upsert, this, std::move(rows));
      rows = reader->Read(kBatchRows);
      const v1::UpsertPointsResponse reply = Must(pending.get());
      inserted_ += reply.inserted_count();
      replaced_ += reply.replaced_count();
      reached_.row += count;
      bar.Update(static_cast<double>(reached_.row) / static_cast<double>(rows_));
    }
  }

  absl::StatusOr<v1::UpsertPointsResponse> Upsert(Rows rows) const {
    v1::UpsertPointsRequest request;
    request.set_collection(collection_.name());
    request.set_insert_only(!replace_);
    request.set_request_id(reached_.RequestId());
    request.mutable_features()->Swap(&rows.features);
    request.mutable_points()->Swap(&rows.points);
    return target_.client.UpsertPoints(std::move(request));
  }

  const Target& target_;
  const ImportFlags& flags_;
  InputFile file_;
  std::unique_ptr<Source> source_;
  // Only a user who names the ids means to replace points.
  bool replace_;
  ResumePoint reached_;
  // With the spec by which the file is read. Rows go to its own name, so that they stay together if an alias moves.
  v1::Collection collection_;
  size_t rows_ = 0;
  size_t inserted_ = 0;
  size_t replaced_ = 0;
};

}  // namespace

void Import(const Target& target, const ImportFlags& flags) { Importer(target, flags).Run(); }

}  // namespace knn::cli
