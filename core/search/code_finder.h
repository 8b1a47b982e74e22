#pragma once

#include <memory>
#include <optional>

#include "core/features/frame.h"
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
    Projection projection;
    std::shared_ptr<const CodeTable> full;
  };

  CodeFinder(Frame frame, CodeBlocks blocks, std::optional<Prefix> prefix);

  void Propose(const Pass& pass, Workspace& workspace) const override;
  size_t tile() const override { return 64; }
  size_t bytes() const override;

  // The work of a query that has no hits, if a scan is of codes for this many axes.
  static uint64_t ScanWork(size_t rows, size_t axes);

 private:
  class Group;

  Frame frame_;
  CodeBlocks blocks_;
  std::optional<Prefix> prefix_;
  std::vector<size_t> cuts_;  // The blocks at which the limits are brought up to date, from 0 to the end.
};

}  // namespace knn
