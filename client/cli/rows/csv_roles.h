#pragma once

#include <string>
#include <vector>

#include "client/cli/flags.h"
#include "client/cli/text/names.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// The columns that the flags name, apart from features, under the file's spelling of their names.
struct CsvRoles {
  // Takes those columns from `names`.
  CsvRoles(const ColumnFlags& flags, ColumnNames& names);

  // Sets all but the attributes, whose types need the whole file.
  void ApplyTo(v1::CollectionSpec* spec) const;
  // The columns, and with them those of the weight and the targets.
  std::vector<size_t> WithNumberRoles(std::vector<size_t> columns, const ColumnNames& names) const;

  std::string id;
  std::string label;
  std::string weight;
  std::vector<std::string> targets;
  std::vector<std::string> ignored;
  std::vector<size_t> attributes;
};

}  // namespace knn::cli
