// Coded rows, in the two layouts that a scan reads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/row_mask.h"
#include "core/index/quantizer.h"

namespace knn {

// Starts loading some of a table's rows.
inline void Prefetch(const RowTable& table, std::span<const uint32_t> rows) {
  for (const uint32_t row : rows) {
    Prefetch(std::span(table.words + row * table.stride, table.stride));
    if (table.coded != nullptr) Prefetch(&table.coded[row]);
  }
}

// Row after row, for looking a few up. Rows can be set from several threads.
class CodeTable {
 public:
  CodeTable(Quantizer quantizer, size_t rows);

  const Quantizer& quantizer() const { return quantizer_; }
  size_t size() const { return coded_.size(); }
  size_t bytes() const { return BytesOf(quads_) + BytesOf(coded_) + BytesOf(excesses_); }

  float excess(size_t row) const { return excesses_.empty() ? 0 : excesses_[row]; }

  // As in Quantizer::EncodeRow.
  void Set(size_t row, const float* values, float error);

  // Row i of the result is row order[i] of this.
  CodeTable InOrder(std::span<const uint32_t> order) const;

  RowTable rows() const { return {.words = quads_.data(), .stride = stride_, .coded = coded_.data()}; }

  // Appends the probe's hits among `rows`, loading them ahead. Not under kMax.
  void Rescan(const CodeKernels& kernels, std::span<const uint32_t> rows, CodeProbe& probe) const;
  // The same for the hits of another probe, which it clears.
  void Rescan(const CodeKernels& kernels, CodeProbe& earlier, CodeProbe& probe) const;

  CodeTable() = default;
  void Transfer(auto& archive) { archive(quantizer_, stride_, quads_, coded_, excesses_); }

 private:
  friend class CodeBlocks;

  Quantizer quantizer_;
  size_t stride_;
  Buffer<uint32_t> quads_;
  Buffer<Coded> coded_;
  Buffer<float> excesses_;  // Empty without a grid.
};

// In blocks, for scanning. Immutable.
class CodeBlocks {
 public:
  // The first of shuffled blocks are a fair sample, and soon give a tight limit however the rows were sorted.
  CodeBlocks(const CodeTable& table, bool shuffled);

  const Quantizer& quantizer() const { return quantizer_; }
  size_t block_count() const { return order_.size(); }
  size_t quads() const { return quads_; }
  size_t bytes() const { return BytesOf(words_) + BytesOf(order_) + BytesOf(excesses_); }
  float excess(size_t row) const { return excesses_.empty() ? 0 : excesses_[row]; }

  // Appends each probe's hits among the wanted rows of its blocks, which count from `first`.
  void Scan(const CodeKernels& kernels, size_t first, const RowMask& wanted, std::span<CodeProbe> probes) const;

  CodeBlocks() = default;
  void Transfer(auto& archive) { archive(quantizer_, quads_, order_, words_, excesses_); }

 private:
  Quantizer quantizer_;
  size_t quads_;
  std::vector<uint32_t> order_;  // The block of rows that each one holds.
  Buffer<uint32_t> words_;
  Buffer<float> excesses_;
};

}  // namespace knn
