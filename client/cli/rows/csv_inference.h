#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/cli/rows/csv_file.h"
#include "client/cli/rows/csv_roles.h"
#include "client/cli/rows/table_profile.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Decides the role and the type of each column of a CSV file, for a new collection. The file must outlive it.
class CsvInference {
 public:
  explicit CsvInference(const CsvFile& file);

  // The profile of the columns that need a type, over up to so many of the first rows.
  TableProfile Profile(size_t max_rows) const;
  // A profile of no rows, for a pass that reads the file by the spec of `sample`, with numbers in this style. It does
  // not watch the numeric features for which that pass, by ending without a failure, will vouch.
  TableProfile Unsettled(const TableProfile& sample, NumberStyle style) const;
  // Fails if a column has no clear type. Adds to `notes` what its user should know.
  v1::CollectionSpec Spec(const TableProfile& profile, std::vector<std::string>& notes) const;

 private:
  TableProfile Blank() const { return {names_.size(), untyped_, named_.file_layout(), style_}; }
  // Semicolons come from the countries where a point groups thousands.
  bool DoubtsPoints() const;
  // Adds a column that no flag names, as a feature or an attribute.
  void AddInferred(size_t column, const TableProfile& profile, v1::CollectionSpec* spec) const;

  const CsvFile& file_;
  ColumnNames names_;
  CsvRoles roles_;
  // What the flags and the names settle.
  v1::CollectionSpec named_;
  std::map<size_t, v1::Column> declared_;
  // The columns with no role yet; and those after the attributes.
  std::vector<size_t> free_;
  std::vector<size_t> untyped_;
  NumberStyle style_;
};

}  // namespace knn::cli
