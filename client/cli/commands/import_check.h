#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/repeat_finder.h"
#include "client/cli/rows/source.h"
#include "client/cli/text/recent_texts.h"
#include "knn/v1/collection_service.pb.h"

namespace knn::cli {

// Checks what no single row of a file can show: repeated or stored ids, and too many categories.
class ImportCheck {
 public:
  // `collection` has the spec by which the file is read, and its fit if it exists. With `refuse_stored`, ids are also
  // looked up on the server. The target and the reader must outlive the check.
  ImportCheck(const Target& target, const v1::Collection& collection, const RowReader& reader, bool refuse_stored);

  // Fails on the first row that cannot be imported.
  void Add(const Rows& rows);
  // Fails if an id was repeated, which is then looked up in the source. Call it once, after the last rows or a failure.
  void Finish(const Source& source);

  size_t rows() const { return rows_; }
  // Things in the file that are allowed, but are probably mistakes.
  std::vector<std::string> Doubts() const;

 private:
  struct TextSet {
    absl::flat_hash_set<std::string> all;
    RecentTexts recent = {};

    void Add(const std::string& text) {
      if (!recent.Repeats(text)) all.insert(text);
    }
  };

  // The earliest bad row of a batch so far, and what follows its place in the message.
  struct Fault {
    size_t row = 0;
    std::string complaint = {};
  };

  // These look only at the rows above `first`, which a bad one then replaces.
  void CheckStoredIds(const Rows& rows, Fault& first) const;
  void CheckCategories(const Rows& rows, size_t feature, Fault& first);
  // What to do about a repeated id, when the ids come from a column.
  std::string KeepAsAttribute() const;

  const Target& target_;
  v1::CollectionSpec spec_;
  const RowReader& reader_;
  bool refuse_stored_;
  size_t rows_ = 0;
  RepeatFinder ids_;
  bool has_ids_ = false;
  // For each column of a table, its categories if it is nominal.
  std::vector<TextSet> categories_;
  // The first labels, up to the limit on categories.
  TextSet labels_;
  bool has_targets_ = false;
  std::string total_row_;
};

}  // namespace knn::cli
