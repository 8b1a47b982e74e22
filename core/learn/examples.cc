#include "core/learn/examples.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/data/status.h"
#include "core/search/id_cursor.h"
#include "knn/store/v1/records.pb.h"
#include "knn/v1/marks.h"

namespace knn {
namespace {

constexpr size_t kNamedClasses = 5;

std::optional<v1::Attribute> AttributeOf(const Points& points, size_t row, const std::string& name) {
  const std::string_view encoded = points.attributes_of(row);
  // Most points have no mark, and need no parsing to tell.
  if (encoded.find(name) == std::string_view::npos) return std::nullopt;
  store::v1::Attributes attributes;
  attributes.ParseFromArray(encoded.data(), encoded.size());
  const auto found = attributes.values().find(name);
  return found == attributes.values().end() ? std::nullopt : std::optional(found->second);
}

Eligible EligibleFor(Examples::Which which) {
  if (which == Examples::Which::kAll) return Eligible::kAll;
  return which == Examples::Which::kTargeted ? Eligible::kTargeted : Eligible::kLabeled;
}

}  // namespace

Examples::Examples(Snapshot snapshot, Which which) : snapshot_(std::move(snapshot)), eligible_(EligibleFor(which)) {
  const std::string synthetic = marks::kSynthetic;
  const std::string predicted = marks::kPredicted;
  IdCursor cursor(snapshot_.views(), "");
  while (const std::optional<RowRef> ref = cursor.Next()) {
    if (!snapshot_.views()[ref->source].mask(eligible_).contains(ref->row)) continue;
    const Marks found{
        .synthetic = AttributeOf(snapshot_.points(*ref), ref->row, synthetic).value_or(v1::Attribute()).boolean(),
        .predicted = AttributeOf(snapshot_.points(*ref), ref->row, predicted).has_value()};
    if (found.predicted && which == Which::kGivenLabels) continue;
    refs_.push_back(*ref);
    marks_.push_back(found);
  }
  NumberClasses();
  FindParents();
}

void Examples::NumberClasses() {
  const auto label = [&](uint32_t example) { return points(example).labels[refs_[example].row]; };
  absl::flat_hash_map<std::string_view, uint32_t> numbers = {{"", kNone}};
  for (uint32_t example = 0; example < size(); ++example) {
    if (numbers.try_emplace(label(example)).second) labels_.push_back(label(example));
  }
  std::ranges::sort(labels_);
  for (uint32_t number = 0; number < labels_.size(); ++number) numbers[labels_[number]] = number;
  classes_.reserve(size());
  for (uint32_t example = 0; example < size(); ++example) classes_.push_back(numbers[label(example)]);
}

void Examples::FindParents() {
  for (uint32_t example = 0; example < size(); ++example) {
    if (!is_synthetic(example)) continue;
    const auto parent = [&](const char* mark) {
      return Find(attribute(example, mark).value_or(v1::Attribute()).text());
    };
    marks_[example].parents = {parent(marks::kFirstParent), parent(marks::kSecondParent)};
  }
}

uint32_t Examples::Find(std::string_view wanted) const {
  const auto id_of = [&](RowRef ref) { return snapshot_.points(ref).ids[ref.row]; };
  const auto found = std::ranges::lower_bound(refs_, wanted, {}, id_of);
  return found != refs_.end() && id_of(*found) == wanted ? found - refs_.begin() : kNone;
}

absl::Status Examples::CheckAny() const {
  if (size() > 0) return absl::OkStatus();
  if (snapshot_.count() == 0) return absl::FailedPreconditionError("the collection has no points");
  if (eligible_ == Eligible::kTargeted) return absl::FailedPreconditionError("no point has a target");
  return absl::FailedPreconditionError(snapshot_.count(eligible_) == 0 ? "no point has a label"
                                                                       : "no point has a label that was not predicted");
}

std::optional<v1::Attribute> Examples::attribute(uint32_t example, const std::string& name) const {
  return AttributeOf(points(example), refs_[example].row, name);
}

Examples::Numbers Examples::All() const {
  Numbers numbers(size());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<Examples::Numbers> Examples::ByClass(std::span<const uint32_t> examples) const {
  std::vector<Numbers> members(labels_.size());
  for (const uint32_t example : examples) {
    if (classes_[example] != kNone) members[classes_[example]].push_back(example);
  }
  return members;
}

std::vector<RowRef> Examples::Refs(std::span<const uint32_t> examples) const {
  std::vector<RowRef> refs(examples.size());
  std::ranges::transform(examples, refs.begin(), [&](uint32_t example) { return refs_[example]; });
  return refs;
}

Points Examples::Gather(std::span<const uint32_t> examples) const {
  std::vector<const Points*> sources;
  for (const SegmentView& view : snapshot_.views()) sources.push_back(&view.segment().points());
  return Points::Gather(schema(), sources, Refs(examples));
}

Rows Examples::GatherRows(std::span<const uint32_t> examples) const {
  std::vector<const Rows*> sources;
  for (const SegmentView& view : snapshot_.views()) sources.push_back(&view.segment().points().rows);
  return Rows::Gather(schema(), sources, Refs(examples));
}

std::string NameClasses(const Examples& examples, std::span<const uint32_t> classes,
                        const std::vector<Examples::Numbers>& members) {
  std::string names;
  for (const uint32_t number : classes.first(std::min(classes.size(), kNamedClasses))) {
    const size_t count = members[number].size();
    names += fmt::format("{}class {} ({} point{})", names.empty() ? "" : ", ", Quote(examples.labels()[number]), count,
                         count == 1 ? "" : "s");
  }
  return classes.size() > kNamedClasses ? fmt::format("{} and {} more", names, classes.size() - kNamedClasses) : names;
}

}  // namespace knn
