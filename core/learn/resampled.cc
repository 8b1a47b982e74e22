#include "core/learn/resampled.h"

#include <algorithm>
#include <vector>

namespace knn {

Resampled Assemble(const Examples& examples, std::span<const uint32_t> kept, const Points& added) {
  v1::Resampling report;
  const std::vector<Examples::Numbers> before = examples.ByClass(examples.All());
  std::vector<uint32_t> after(before.size());
  std::vector<const Points*> sources;
  std::vector<RowRef> refs;
  for (const uint32_t example : kept) {
    refs.push_back(examples.ref(example));
    ++after[examples.class_of(example)];
  }
  for (const SegmentView& view : examples.snapshot().views()) {
    const auto source = static_cast<uint32_t>(sources.size());
    const Points& points = *sources.emplace_back(&view.segment().points());
    view.live().ForEach([&](uint32_t row) {
      if (!points.labels.has(row)) refs.push_back({source, row});
    });
  }
  report.set_unlabeled_count(refs.size() - kept.size());
  for (uint32_t row = 0; row < added.size(); ++row) {
    refs.push_back({static_cast<uint32_t>(sources.size()), row});
    ++after[std::ranges::lower_bound(examples.labels(), added.labels[row]) - examples.labels().begin()];
  }
  sources.push_back(&added);
  std::ranges::sort(refs, {}, [&](RowRef ref) { return sources[ref.source]->ids[ref.row]; });

  for (size_t number = 0; number < before.size(); ++number) {
    v1::ClassChange& change = *report.add_classes();
    change.set_label(std::string(examples.labels()[number]));
    change.set_before(before[number].size());
    change.set_after(after[number]);
  }
  return {
      .spec = examples.schema().spec(), .points = Points::Gather(examples.schema(), sources, refs), .report = report};
}

}  // namespace knn
