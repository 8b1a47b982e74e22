#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/rows/source.h"
#include "client/cli/text/progress_bar.h"
#include "client/cli/text/result_writer.h"
#include "client/cpp/client.h"

namespace knn::cli {

// Counts the queries that something happened to, and remembers the first.
class Occurrences {
 public:
  void Add(size_t query) {
    if (count_++ == 0) first_ = query;
  }
  // Notes what happened and to how many queries, if any.
  void Report(std::string_view what) const;

 private:
  size_t count_ = 0;
  size_t first_ = 0;
};

// What search, classify and regress share: reading the queries, the rows that they write, and their notes.
class QueryRun {
 public:
  // The flags must outlive the run.
  QueryRun(const Target& target, const QueryFlags& flags, Reading reading);

  const v1::CollectionSpec& spec() const { return spec_; }
  // The output's first columns are the query's number and its kept cells. These are the others.
  void Header(const std::vector<std::string>& names);
  // Writes those first cells, and returns the writer for the rest. Queries come in order.
  ResultWriter& StartRow(size_t query);

  // The queries, for the client.
  client::QuerySource Queries();

  // A sink for the client that passes each reply to `print`, with the number of its first query.
  template <typename Response, typename Printer>
  client::ReplySink<Response> Replies(Printer print) {
    return [this, print](size_t first_query, const Response& reply) {
      DropKeptBefore(first_query);
      Collect(first_query, reply.basis());
      return Caught([&] { print(first_query, reply.batch()); });
    };
  }

  // The label and targets that the file gives for the next query, which may be none. Call it once for each, in order.
  const v1::Point& NextTruth();

  // Ends the output with the status of the client's call, and prints the notes that all three commands have.
  void Finish(const absl::Status& status);
  // Prints the last line, with the number of queries and the time.
  void ReportTime() const;

 private:
  void DropKeptBefore(size_t query);
  void Collect(size_t first_query, const v1::Basis& basis);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  v1::CollectionSpec spec_;
  std::optional<InputFile> file_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<RowReader> reader_;
  ResultWriter out_;
  std::optional<ProgressBar> bar_;
  size_t queries_ = 0;

  // The points of the batches that have been read but not yet scored, and the number used from the first.
  std::deque<google::protobuf::RepeatedPtrField<v1::Point>> truths_;
  int truths_used_ = 0;
  bool keeps_truths_;

  const std::vector<std::string>& kept_names_;
  // The kept cells of the queries that have been read, from `kept_from_` on.
  std::deque<std::string> kept_;
  size_t kept_from_ = 0;

  std::map<std::string, Occurrences> notes_;
};

}  // namespace knn::cli
