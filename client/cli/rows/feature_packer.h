#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/rows/cells.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Builds a packed batch of a collection's kind of features. A row gives each feature once, in the spec's order. A
// value that the collection cannot hold throws BadCell.
class FeaturePacker {
 public:
  explicit FeaturePacker(const v1::CollectionSpec& spec);

  size_t size() const { return names_.size(); }
  const std::string& name(size_t feature) const { return names_[feature]; }
  // Changes what messages call a feature.
  void Rename(size_t feature, std::string name) { names_[feature] = std::move(name); }

  void AddNumber(size_t feature, double number);
  void AddText(size_t feature, std::string_view text);
  void AddMissing(size_t feature);
  // Whichever of the three a CSV cell is.
  void AddCell(size_t feature, std::string_view cell);

  // Returns the rows so far, and starts a new batch.
  v1::Features Take();

 private:
  bool IsNumeric(size_t feature) const;

  v1::CollectionSpec spec_;
  std::vector<std::string> names_;
  MissingTexts missing_;
  // For each column of a table, its levels.
  std::vector<std::set<std::string, std::less<>>> levels_;
  v1::VectorBatch vectors_;
  std::vector<v1::ColumnValues> columns_;
};

}  // namespace knn::cli
