#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace knn::cli {

// The text without differences of letter case, width or the composition of accents.
std::string Fold(std::string_view text);

// The names of some columns, each of which can be taken for one role.
class ColumnNames {
 public:
  // `owner` is the file or collection that messages name. An empty name matches nothing.
  ColumnNames(std::string owner, std::vector<std::string> names);

  size_t size() const { return names_.size(); }
  const std::string& operator[](size_t column) const { return names_[column]; }
  const std::string& owner() const { return owner_; }

  // The column of exactly this name, or else the free one whose name folds to the same. Fails if there are two.
  std::optional<size_t> Find(const std::string& name) const;
  // Finds a column and takes it. Fails if it is taken already.
  std::optional<size_t> Take(const std::string& name);
  // The same, but fails if there is none.
  size_t Require(const std::string& name);
  // Takes the column whose name folds to this one, if it is there and free.
  std::optional<size_t> TakeIfFree(const std::string& name);
  // The named columns that are not taken, in order.
  std::vector<size_t> Free() const;

 private:
  std::string owner_;
  std::vector<std::string> names_;
  std::multimap<std::string, size_t> by_folded_name_;
  std::vector<bool> taken_;
};

}  // namespace knn::cli
