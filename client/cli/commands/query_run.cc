#include "client/cli/commands/query_run.h"

#include <algorithm>
#include <cmath>

#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// Small enough that the server starts at once, and one request at the usual k.
constexpr size_t kBatchRows = 2'048;
// A column of names would otherwise give a note for each query.
constexpr size_t kMostNotes = 20;

// Adds what the flags say about the columns of the query file.
void ApplyColumnFlags(const ColumnFlags& flags, v1::CollectionSpec* spec) {
  spec->mutable_file_layout()->mutable_missing_texts()->Add(flags.missing_texts.begin(), flags.missing_texts.end());
  spec->mutable_file_layout()->mutable_ignored_columns()->Add(flags.ignored.begin(), flags.ignored.end());
  if (flags.targets.empty()) return;
  const size_t targets = std::max(1, spec->target_names_size());
  if (flags.targets.size() != targets) {
    Fail("the collection has ", Count(targets, "target"), "; give --target once for each");
  }
  spec->mutable_target_names()->Assign(flags.targets.begin(), flags.targets.end());
}

}  // namespace

void Occurrences::Report(std::string_view what) const {
  if (count_ == 0) return;
  Note(Cat("note: ", what, count_ == 1 ? " (query " : Cat(" (", count_, " queries, from query "), first_, ")"));
}

QueryRun::QueryRun(const Target& target, const QueryFlags& flags, Reading reading)
    : out_(flags.output), keeps_truths_(reading != Reading::kQueries), kept_names_(flags.file.kept) {
  const auto given = {!flags.file.path.empty(), !flags.inline_query.empty(), !flags.ids.empty(),
                      !flags.id_file.empty()};
  if (std::ranges::count(given, true) != 1) {
    Fail("give either a file of queries, or one with --query, or stored points with --id or --ids");
  }
  if (flags.file.path.empty() && !kept_names_.empty()) Fail("--keep needs a file of queries");
  if (!flags.file.path.empty()) source_ = OpenSource(file_.emplace(flags.file.path), flags.file);
  spec_ = Usable(target.client.GetCollection(target.name)).spec();
  v1::CollectionSpec as_read = spec_;
  ApplyColumnFlags(flags.file.columns, &as_read);
  if (source_) reader_ = source_->Open(as_read, reading);
  if (!flags.inline_query.empty()) reader_ = InlineQuery(flags.inline_query, as_read);
  if (!flags.ids.empty()) reader_ = IdQueries(flags.ids);
  if (!flags.id_file.empty()) reader_ = IdQueries(file_.emplace(flags.id_file), flags.file.encoding);
  bar_.emplace("querying", /*prints_results=*/true);
}

void QueryRun::Header(const std::vector<std::string>& names) {
  std::vector<std::string> header = {"query"};
  for (std::string name : kept_names_) {
    while (std::ranges::count(header, name) + std::ranges::count(names, name) > 0) name.insert(0, "query_");
    header.push_back(name);
  }
  header.insert(header.end(), names.begin(), names.end());
  out_.Header(header);
}

ResultWriter& QueryRun::StartRow(size_t query) {
  out_.Value(query);
  if (kept_names_.empty()) return out_;
  DropKeptBefore(query);
  for (size_t i = 0; i < kept_names_.size(); ++i) out_.Text(kept_[i]);
  return out_;
}

void QueryRun::DropKeptBefore(size_t query) {
  kept_.erase(kept_.begin(), kept_.begin() + (query - kept_from_) * kept_names_.size());
  kept_from_ = query;
}

client::QuerySource QueryRun::Queries() {
  return [this](v1::Features* batch) -> absl::StatusOr<bool> {
    Rows rows;
    if (absl::Status status = Caught([&] { rows = reader_->Read(kBatchRows); }); !status.ok()) return status;
    bar_->Update(reader_->progress());
    queries_ += rows.size();
    batch->Swap(&rows.features);
    std::ranges::move(rows.kept, std::back_inserter(kept_));
    if (keeps_truths_ && !rows.points.empty()) truths_.push_back(std::move(rows.points));
    return rows.size() > 0;
  };
}

const v1::Point& QueryRun::NextTruth() {
  if (truths_.empty()) return v1::Point::default_instance();
  if (truths_used_ == truths_.front().size()) {
    truths_.pop_front();
    truths_used_ = 0;
  }
  return truths_.front()[truths_used_++];
}

void QueryRun::Collect(size_t first_query, const v1::Basis& basis) {
  const auto add = [&](const std::string& note, const auto& queries) {
    const bool room = notes_.size() < kMostNotes || notes_.contains(note);
    Occurrences& occurrences = notes_[room ? note : "other values were missing or unseen"];
    for (const uint32_t query : queries) occurrences.Add(first_query + query);
  };
  for (const v1::Imputed& imputed : basis.imputed()) {
    add(Cat("column ", Quoted(imputed.column()), " is missing, and took the median ", imputed.value()),
        imputed.queries());
  }
  for (const v1::Unseen& unseen : basis.unseen()) {
    add(Cat("column ", Quoted(unseen.column()),
            unseen.has_category() ? " is " + Quoted(unseen.category()) : " is missing", ", which is unseen in the fit"),
        unseen.queries());
  }
  if (!basis.truncated_queries().empty()) {
    add(Cat("only the nearest ", limits::kMaxK, " of the points in range were used"), basis.truncated_queries());
  }
}

void QueryRun::Finish(const absl::Status& status) {
  bar_.reset();
  // What was written before a failure must end with a whole row.
  if (status.ok() || out_.started()) out_.Finish();
  Must(status);
  for (const auto& [note, occurrences] : notes_) occurrences.Report(note);
}

void QueryRun::ReportTime() const {
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start_;
  Note(Cat(Count(queries_, "query", "queries"), " in ", std::round(taken.count() * 10) / 10, " ms"));
}

}  // namespace knn::cli
