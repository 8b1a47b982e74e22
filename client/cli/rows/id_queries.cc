// Queries that name stored points.
#include "client/cli/files/value_list.h"
#include "client/cli/rows/source.h"

namespace knn::cli {
namespace {

class TypedIds final : public RowReader {
 public:
  explicit TypedIds(const std::vector<std::string>& ids) : RowReader({}), ids_(ids) {}

  std::string Where(size_t /*place*/) const override { return "--id"; }
  double progress() const override { return 1; }

 private:
  bool ReadRow(v1::Point* /*point*/) override {
    if (next_ == ids_.size()) return false;
    packer().AddId(ids_[next_++]);
    return true;
  }
  bool has_points() const override { return false; }
  size_t place() const override { return next_ - 1; }

  const std::vector<std::string>& ids_;
  size_t next_ = 0;
};

class ListedIds final : public RowReader {
 public:
  ListedIds(const InputFile& file, const std::string& encoding)
      : RowReader({}), ids_(file, encoding), rows_(ids_.CountRows()) {
    ids_.ExpectWidth(1);
  }

  std::string Where(size_t place) const override { return ids_.Where(place); }
  double progress() const override { return static_cast<double>(next_) / std::max<size_t>(rows_, 1); }

 private:
  bool ReadRow(v1::Point* /*point*/) override {
    if (next_ == rows_) return false;
    ++next_;
    packer().AddId(ids_.Next()[0]);
    return true;
  }
  bool has_points() const override { return false; }
  size_t place() const override { return next_ - 1; }

  ValueList ids_;
  size_t rows_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> IdQueries(const std::vector<std::string>& ids) { return std::make_unique<TypedIds>(ids); }

std::unique_ptr<RowReader> IdQueries(const InputFile& file, const std::string& encoding) {
  return std::make_unique<ListedIds>(file, encoding);
}

}  // namespace knn::cli
