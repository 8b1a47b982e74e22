#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/search/snapshot.h"

namespace knn {

// Some points of a snapshot, numbered in id order, with their classes numbered in the order of the labels. The points
// are not copied. Immutable.
class Examples {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;
  using Numbers = std::vector<uint32_t>;

  enum class Which { kAll, kLabeled, kGivenLabels, kTargeted };

  Examples(Snapshot snapshot, Which which);

  const Snapshot& snapshot() const { return snapshot_; }
  const Schema& schema() const { return snapshot_.schema(); }
  // The points that a search finds them among.
  Eligible eligible() const { return eligible_; }
  size_t size() const { return refs_.size(); }
  // FAILED_PRECONDITION, naming what the points lack, if there are none.
  absl::Status CheckAny() const;

  RowRef ref(uint32_t example) const { return refs_[example]; }
  std::string_view id(uint32_t example) const { return points(example).ids[refs_[example].row]; }
  std::span<const double> targets(uint32_t example) const { return points(example).targets_of(refs_[example].row); }
  // kNone without a label.
  uint32_t class_of(uint32_t example) const { return classes_[example]; }
  const std::vector<std::string_view>& labels() const { return labels_; }
  std::optional<v1::Attribute> attribute(uint32_t example, const std::string& name) const;

  bool is_synthetic(uint32_t example) const { return marks_[example].synthetic; }
  bool has_predicted_label(uint32_t example) const { return marks_[example].predicted; }
  // The examples that a synthetic one was made from. kNone stands for each that is not here.
  std::array<uint32_t, 2> parents(uint32_t example) const { return marks_[example].parents; }

  // The examples that pass, ascending.
  template <typename Predicate>
  Numbers Where(Predicate passes) const {
    Numbers numbers;
    for (uint32_t example = 0; example < size(); ++example) {
      if (passes(example)) numbers.push_back(example);
    }
    return numbers;
  }
  Numbers All() const;
  // Some examples by their class, in the same order. Those without a label are left out.
  std::vector<Numbers> ByClass(std::span<const uint32_t> examples) const;

  Points Gather(std::span<const uint32_t> examples) const;
  Rows GatherRows(std::span<const uint32_t> examples) const;

 private:
  struct Marks {
    bool synthetic = false;
    bool predicted = false;
    std::array<uint32_t, 2> parents = {kNone, kNone};
  };

  const Points& points(uint32_t example) const { return snapshot_.points(refs_[example]); }
  std::vector<RowRef> Refs(std::span<const uint32_t> examples) const;
  uint32_t Find(std::string_view wanted) const;
  void NumberClasses();
  void FindParents();

  Snapshot snapshot_;
  Eligible eligible_;
  std::vector<RowRef> refs_;
  std::vector<Marks> marks_;
  std::vector<uint32_t> classes_;
  std::vector<std::string_view> labels_;
};

// As in: class "a" (1 point), class "b" (2 points) and 7 more. `members` is as from ByClass.
std::string NameClasses(const Examples& examples, std::span<const uint32_t> classes,
                        const std::vector<Examples::Numbers>& members);

}  // namespace knn
