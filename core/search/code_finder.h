#pragma once

#include <memory>
#include <optional>

#include "core/features/frame.h"
#include "core/index/block_boxes.h"
#include "core/index/code_table.h"
#include "core/index/projection.h"
#include "core/search/finder.h"

namespace knn {

// A scan of rows that are coded in a byte for each axis, which bounds each one's length from both sides. It may go over
// the codes of a short prefix instead, which bound it from below, and look up the full codes of only those that are
// left.
class CodeFinder final : public Finder {
 public:
  // What makes the scanned codes those of a prefix.
  struct Prefix {
    void Transfer(auto& archive) { archive(projection, full, boxes); }

    Projection projection;
    std::shared_ptr<const CodeTable> full;
    std::optional<BlockBoxes> boxes;  // Only under kL2, and with blocks that are not shuffled.
  };

  CodeFinder(Frame frame, CodeBlocks blocks, std::optional<Prefix> prefix);

  void Propose(const Pass& pass, Workspace& workspace) const override;
  size_t tile() const override;
  size_t bytes() const override;

  CodeFinder() = default;
  void Transfer(Archive& archive) override;

 private:
  class Group;

  Frame frame_;
  CodeBlocks blocks_;
  std::optional<Prefix> prefix_;
  // Stretch i is the blocks from cuts_[i] to the next cut. The limits are brought up to date after each.
  std::vector<size_t> cuts_;
};

}  // namespace knn
