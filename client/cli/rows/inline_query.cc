#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "client/cli/files/csv_splitter.h"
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

void PackCells(std::vector<std::string> values, const v1::CollectionSpec& spec, FeaturePacker& packer) {
  const std::vector<std::string> names = FeatureNames(spec);
  if (std::ranges::all_of(values, [](const std::string& cell) { return cell.find('=') != std::string::npos; })) {
    values = ByName(values, ColumnNames("--query: the collection", names));
  }
  if (values.size() != names.size()) {
    Fail("--query has ", Count(values.size(), "value"), ", but the collection has ", names.size(), ": ", List(names));
  }
  for (size_t i = 0; i < values.size(); ++i) packer.AddCell(i, values[i]);
}

v1::SparseVector ParseSparse(const std::string& text) {
  v1::SparseVector sparse;
  for (const absl::string_view entry : absl::StrSplit(text, absl::ByAnyChar(", \t"), absl::SkipEmpty())) {
    AddEntry(std::string(entry), &sparse);
  }
  return sparse;
}

v1::TokenSet ParseTokens(const std::string& text) {
  v1::TokenSet tokens;
  for (std::string& token : SplitList("--query", text)) {
    if (!token.empty()) tokens.add_values(std::move(token));
  }
  return tokens;
}

class InlineReader final : public RowReader {
 public:
  InlineReader(std::string text, const v1::CollectionSpec& spec)
      : RowReader(spec), text_(std::move(text)), spec_(spec) {}

  std::string Where(size_t /*place*/) const override { return "--query"; }
  double progress() const override { return 1; }

 private:
  bool ReadRow(v1::Point* /*point*/) override {
    if (std::exchange(done_, true)) return false;
    if (spec_.has_text()) {
      packer().AddString(text_);
    } else if (spec_.has_sparse()) {
      packer().AddSparse(ParseSparse(text_));
    } else if (spec_.has_tokens()) {
      packer().AddTokens(ParseTokens(text_));
    } else if (spec_.has_bits() && text_.find(',') == std::string::npos) {
      packer().AddBits(Trim(text_));
    } else {
      PackCells(SplitList("--query", text_), spec_, packer());
    }
    return true;
  }
  bool has_points() const override { return false; }
  size_t place() const override { return 0; }

  std::string text_;
  v1::CollectionSpec spec_;
  bool done_ = false;
};

}  // namespace

std::unique_ptr<RowReader> InlineQuery(const std::string& text, const v1::CollectionSpec& spec) {
  return std::make_unique<InlineReader>(text, spec);
}

}  // namespace knn::cli
