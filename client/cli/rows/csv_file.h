#pragma once

#include <map>
#include <vector>

#include "client/cli/files/csv_reader.h"
#include "client/cli/flags.h"
#include "client/cli/text/names.h"
#include "client/cli/text/number_style.h"

namespace knn::cli {

// A CSV file, with how its table, header and numbers are written. The file and the flags must outlive it.
class CsvFile {
 public:
  CsvFile(const InputFile& file, const FileFlags& flags);

  const std::string& name() const { return file_.name(); }
  const FileFlags& flags() const { return flags_; }
  char delimiter() const { return layout_.delimiter; }
  std::string Where(size_t line) const { return LineOf(file_, line); }

  // Starts a pass from the first row.
  CsvReader Open() const { return {file_, layout_}; }
  // The names in the header. A first column of row numbers has no name.
  ColumnNames Names() const;
  // For when no stored names vouch for the header: fails if it looks like a row of data, unless a flag settles that.
  void CheckHeaderIsNames() const;
  // The marks of the numbers, by the flags. Without them, a file that commas separate has decimal points, and any other
  // follows the first number in `columns` that can be read in only one way. Fails if all could be read in two.
  NumberStyle Style(std::vector<size_t> columns) const;

 private:
  const InputFile& file_;
  const FileFlags& flags_;
  CsvLayout layout_;
  // Stays at the header.
  CsvReader top_;
  // By the columns that were searched, as that can take a whole pass.
  mutable std::map<std::vector<size_t>, char> decimal_marks_;
};

}  // namespace knn::cli
