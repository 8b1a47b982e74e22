// import reads a file once to check it and once to send it, so that it holds only a batch or two in memory.
#include <csignal>
#include <future>

#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/import_check.h"
#include "client/cli/commands/resume_point.h"
#include "client/cli/rows/parallel_read.h"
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
    return Check(*Open());
  }

  // Types come from the whole file. The pass that finds them checks it under a guess, which nearly always holds.
  Checked CheckAsNew() {
    std::unique_ptr<SpecGuess> guess;
    std::optional<Checked> checked;
    // A covariance may come from a pipe, which can be read only once. A failure here is found again below.
    Caught([&] {
      if (flags_.settings.metric.covariance.empty()) guess = source_->GuessSpec();
      if (!guess) return;
      SetNewSpec(guess->spec());
      checked = Check(*guess->Open(collection_.spec()));
    }).IgnoreError();
    const v1::CollectionSpec spec = checked ? guess->Infer() : source_->InferSpec(NamedMetric(flags_.settings.metric));
    if (checked && guess->spec().SerializeAsString() == spec.SerializeAsString()) return *checked;
    SetNewSpec(spec);
    return Check(*Open());
  }

  void SetNewSpec(v1::CollectionSpec spec) {
    ApplySettings(flags_.settings, &spec);
    collection_.set_name(target_.name);
    *collection_.mutable_spec() = std::move(spec);
  }

  std::unique_ptr<RowReader> Open() const { return source_->Open(collection_.spec(), Reading::kPoints); }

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

  Checked Check(RowReader& reader) const {
    // An import that resumes has stored some of its own ids. The server still refuses any other.
    const bool refuse_stored = !replace_ && flags_.resume.empty() && collection_.point_count() > 0;
    ImportCheck check(target_, collection_, reader, refuse_stored);
    reader.LeaveOutNumbers();
    ProgressBar bar("checking");
    const absl::Status read = Caught([&] {
      ReadInParallel(reader, [&](const Rows& rows, double progress) {
        check.Add(rows);
        bar.Update(progress);
      });
    });
    // A repeated id comes to light only now, but is above any row that failed.
    check.Finish(*source_);
    Must(read);
    return {check.rows(), check.Doubts()};
  }

  // Batches go one at a time, since assigned ids follow their order, but the next is read while one is under way.
  void Send() {
    const DeferredInterrupts deferred;
    const std::unique_ptr<RowReader> reader = Open();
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
