#include "core/index/code_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "core/index/blocks.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr size_t kRowsAhead = 16;

}  // namespace

CodeTable::CodeTable(Quantizer quantizer, size_t rows)
    : quantizer_(std::move(quantizer)),
      stride_(PaddedAxes(quantizer_.axes()) / 4),
      quads_(rows * stride_),
      coded_(rows),
      excesses_(quantizer_.has_grid() ? rows : 0) {}

void CodeTable::Set(size_t row, const float* values, float error) {
  const Quantizer::Result result = quantizer_.EncodeRow(values, error, &quads_[row * stride_]);
  coded_[row] = result.coded;
  if (!excesses_.empty()) excesses_[row] = result.excess;
}

CodeTable CodeTable::InOrder(std::span<const uint32_t> order) const {
  CodeTable table(quantizer_, order.size());
  ParallelFor(order.size(), 1024, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      std::copy_n(&quads_[order[row] * stride_], stride_, &table.quads_[row * stride_]);
      table.coded_[row] = coded_[order[row]];
      if (!excesses_.empty()) table.excesses_[row] = excesses_[order[row]];
    }
  });
  return table;
}

void CodeTable::Rescan(const CodeKernels& kernels, std::span<const uint32_t> rows, CodeProbe& probe) const {
  const auto from = [&](size_t first) {
    first = std::min(first, rows.size());
    return rows.subspan(first, std::min(kRowsAhead, rows.size() - first));
  };
  Prefetch(this->rows(), from(0));
  for (size_t first = 0; first < rows.size(); first += kRowsAhead) {
    Prefetch(this->rows(), from(first + kRowsAhead));
    kernels.rescan(this->rows(), from(first), probe);
  }
}

void CodeTable::Rescan(const CodeKernels& kernels, CodeProbe& earlier, CodeProbe& probe) const {
  std::array<uint32_t, 16 * kRowsAhead> rows;
  for (size_t first = 0; first < earlier.hits.size(); first += rows.size()) {
    const size_t count = std::min(rows.size(), earlier.hits.size() - first);
    std::ranges::transform(std::span(earlier.hits).subspan(first, count), rows.begin(), &CodeHit::row);
    Rescan(kernels, std::span(rows).first(count), probe);
  }
  earlier.hits.clear();
}

CodeBlocks::CodeBlocks(const CodeTable& table, bool shuffled)
    : quantizer_(table.quantizer_),
      quads_(QuadCount(quantizer_.axes())),
      order_(BlockCount(table.size())),
      words_(order_.size() * CodeBlockWords(quads_)),
      excesses_(table.excesses_) {
  // Multiples of the golden ratio are evenly spread from the start.
  std::iota(order_.begin(), order_.end(), 0);
  if (shuffled) std::ranges::sort(order_, {}, [](uint32_t block) { return block * 2654435769U; });
  ParallelFor(order_.size(), 4096 / quads_, [&](size_t begin, size_t end) {
    for (size_t block = begin; block < end; ++block) {
      for (size_t lane = 0; lane < kBlockRows; ++lane) {
        const size_t row = std::min(order_[block] * kBlockRows + lane, table.size() - 1);
        uint32_t* const out = &words_[block * CodeBlockWords(quads_) + lane];
        for (size_t quad = 0; quad < quads_; ++quad) out[quad * kBlockRows] = table.quads_[row * table.stride_ + quad];
        for (size_t i = quads_; const uint32_t field : std::bit_cast<std::array<uint32_t, 3>>(table.coded_[row])) {
          out[i++ * kBlockRows] = field;
        }
      }
    }
  });
}

void CodeBlocks::Scan(const CodeKernels& kernels, size_t first, const RowMask& wanted,
                      std::span<CodeProbe> probes) const {
  std::array<CodeBlock, kBlockRows> blocks;
  const size_t last = std::min(first + blocks.size(), order_.size());
  for (size_t i = first; i < last; ++i) {
    blocks[i - first] = {.first_row = static_cast<uint32_t>(order_[i] * kBlockRows),
                         .wanted = wanted.words()[order_[i]]};
  }
  kernels.scan(&words_[first * CodeBlockWords(quads_)], quads_, std::span(blocks).first(last - first), probes);
}

}  // namespace knn
