#include <algorithm>
#include <utility>

#include "client/cli/files/csv_reader.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/names.h"

namespace knn::cli {
namespace {

// Puts the values of NAME=VALUE cells in the order of the features.
std::vector<std::string> ByName(const std::vector<std::string>& cells, ColumnNames features) {
  std::vector<std::string> values(features.size());
  for (const std::string_view cell : cells) {
    const size_t equals = cell.find('=');
    values[features.Require(std::string(Trim(cell.substr(0, equals))))] = Trim(cell.substr(equals + 1));
  }
  for (const size_t absent : features.Free()) {
    Fail("--query has no value for ", Quoted(features[absent]), "; if it is missing, write ", features[absent], "=NA");
  }
  return values;
}

class InlineReader final : public RowReader {
 public:
  InlineReader(const v1::CollectionSpec& spec, std::vector<std::string> values)
      : RowReader(spec), values_(std::move(values)) {}

  std::string Where(size_t /*place*/) const override { return "--query"; }
  double progress() const override { return 1; }

 private:
  bool ReadRow(v1::Point* /*point*/) override {
    for (size_t i = 0; i < values_.size(); ++i) packer().AddCell(i, values_[i]);
    return !std::exchange(values_, {}).empty();
  }
  bool has_points() const override { return false; }
  size_t place() const override { return 0; }

  std::vector<std::string> values_;
};

}  // namespace

std::unique_ptr<RowReader> InlineQuery(const std::string& text, const v1::CollectionSpec& spec) {
  const std::vector<std::string> names = FeatureNames(spec);
  std::vector<std::string> values = SplitList("--query", text);
  if (std::ranges::all_of(values, [](const std::string& cell) { return cell.find('=') != std::string::npos; })) {
    values = ByName(values, ColumnNames("--query: the collection", names));
  }
  if (values.size() != names.size()) {
    Fail("--query has ", Count(values.size(), "value"), ", but the collection has ", names.size(), ": ", List(names));
  }
  return std::make_unique<InlineReader>(spec, std::move(values));
}

}  // namespace knn::cli
