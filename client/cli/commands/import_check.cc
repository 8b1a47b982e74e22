#include "client/cli/commands/import_check.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/cli/commands/calls.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/names.h"
#include "client/cpp/client.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// Adds a doubt about the first two texts that differ only in letter case, form, or a space or a period at the end.
void DoubtLookalikes(const std::string& what, const absl::flat_hash_set<std::string>& unsorted,
                     std::vector<std::string>* doubts) {
  const std::set<std::string> texts(unsorted.begin(), unsorted.end());
  std::map<std::string, const std::string*> seen;
  for (const std::string& text : texts) {
    std::string key(Trim(Fold(text)));
    if (key.ends_with('.')) key.pop_back();
    const auto [first, added] = seen.emplace(key, &text);
    if (added) continue;
    doubts->push_back(Cat(what, " ", Quoted(*first->second), " and ", Quoted(text), " look alike, but are kept apart"));
    return;
  }
}

// Whether a row has a text such as a spreadsheet puts beside the sums under a table.
bool SaysTotal(const Rows& rows, size_t row) {
  std::vector<std::string> texts;
  if (!rows.points.empty()) texts = {rows.points[row].id(), rows.points[row].label()};
  for (const v1::ColumnValues& column : rows.features.rows().columns()) {
    if (!column.texts().empty()) texts.push_back(column.texts(row));
  }
  return std::ranges::any_of(texts,
                             [](const auto& text) { return Fold(text) == "total" || Fold(text) == "grand total"; });
}

}  // namespace

ImportCheck::ImportCheck(const Target& target, const v1::Collection& collection, const RowReader& reader,
                         bool refuse_stored)
    : target_(target), spec_(collection.spec()), reader_(reader), refuse_stored_(refuse_stored) {
  for (const v1::FeatureFit& fit : collection.fit().features()) {
    categories_.emplace_back().all.insert(fit.categories().begin(), fit.categories().end());
  }
  categories_.resize(spec_.table().columns_size());
}

void ImportCheck::Add(const Rows& rows) {
  Fault first{.row = rows.size()};
  for (size_t column = 0; column < categories_.size(); ++column) CheckCategories(rows, column, first);
  if (refuse_stored_) CheckStoredIds(rows, first);
  for (size_t row = 0; row < first.row && !rows.points.empty(); ++row) {
    const v1::Point& point = rows.points[row];
    if (!point.id().empty()) ids_.Add(point.id(), rows.places[row]);
    has_ids_ = has_ids_ || !point.id().empty();
    if (point.has_label() && labels_.all.size() < limits::kCategories) labels_.Add(point.label());
    has_targets_ = has_targets_ || !point.targets().empty();
  }
  if (first.row < rows.size()) Fail(reader_.Where(rows.places[first.row]), first.complaint);
  rows_ += rows.size();
  total_row_ = SaysTotal(rows, rows.size() - 1) ? reader_.Where(rows.places.back()) : "";
}

std::string ImportCheck::KeepAsAttribute() const {
  const std::string& column = spec_.file_layout().id_column();
  return Cat("if the column does not identify rows, give --attribute ", column.empty() ? "id" : ShellWord(column));
}

void ImportCheck::CheckStoredIds(const Rows& rows, Fault& first) const {
  std::vector<std::string> ids;
  for (size_t row = 0; row < first.row && !rows.points.empty(); ++row) {
    if (!rows.points[row].id().empty()) ids.push_back(rows.points[row].id());
  }
  const v1::GetPointsResponse stored = Must(target_.client.GetPoints(target_.name, ids));
  if (stored.points().empty()) return;
  const std::string& id = stored.points(0).id();
  const std::string& column = spec_.file_layout().id_column();
  first.row = std::ranges::find(rows.points, id, &v1::Point::id) - rows.points.begin();
  first.complaint =
      Cat(": the id ", Quoted(id), " is already in ", target_.name, "; to replace such points, give --id ",
          column.empty() ? "id" : ShellWord(column), "; ", KeepAsAttribute());
}

void ImportCheck::Finish(const Source& source) {
  const std::optional<RepeatFinder::Repeat> repeat = ids_.Finish();
  if (!repeat) return;
  const std::unique_ptr<RowReader> again = source.Open(spec_, Reading::kPoints);
  Rows row = again->Read(1);
  while (row.size() > 0 && row.places[0] < repeat->first_place) row = again->Read(1);
  if (row.points.empty()) Fail("the file changed while it was read");
  Fail(reader_.Where(repeat->second_place), " repeats the id ", Quoted(row.points[0].id()), " of ",
       reader_.Where(repeat->first_place),
       spec_.file_layout().id_column().empty() ? "" : "; " + KeepAsAttribute() + ", or name another with --id");
}

void ImportCheck::CheckCategories(const Rows& rows, size_t feature, Fault& first) {
  if (spec_.table().columns(feature).type() != v1::COLUMN_TYPE_NOMINAL) return;
  const v1::ColumnValues& column = rows.features.rows().columns(feature);
  for (size_t row = 0; row < first.row; ++row) {
    if (column.texts(row).empty() && std::ranges::binary_search(column.missing(), row)) continue;
    categories_[feature].Add(column.texts(row));
    if (categories_[feature].all.size() <= limits::kCategories) continue;
    first = {row, Cat(", column ", Quoted(column.name()), ": ", Quoted(column.texts(row)), " is over the limit of ",
                      limits::kCategories,
                      " categories; a new collection can take the column with --attribute or --ignore")};
  }
}

std::vector<std::string> ImportCheck::Doubts() const {
  std::vector<std::string> doubts;
  for (size_t i = 0; i < categories_.size(); ++i) {
    DoubtLookalikes(Cat("in column ", Quoted(spec_.table().columns(i).name()), ","), categories_[i].all, &doubts);
  }
  DoubtLookalikes("the labels", labels_.all, &doubts);
  if (!total_row_.empty()) doubts.push_back(total_row_ + " looks like a row of totals, but is imported as a point");

  const v1::FileLayout& layout = spec_.file_layout();
  if (!layout.id_column().empty() && !has_ids_) {
    doubts.emplace_back("no row has an id, so the server assigns them");
  }
  if (!layout.label_column().empty() && labels_.all.empty())
    doubts.emplace_back("no row has a label, so none will vote");
  if (!TargetNames(spec_).empty() && !has_targets_) doubts.emplace_back("no row has a target");
  return doubts;
}

}  // namespace knn::cli
