#pragma once

#include <optional>
#include <vector>

#include "core/index/graph/node_table.h"
#include "core/search/coded_rows.h"
#include "core/search/coding.h"
#include "core/search/graph/exam.h"
#include "core/search/graph/nodes.h"

namespace knn {

// The compact copies of a graph's nodes: their full codes, and what walks compare. That is the smallest form that still
// ranks neighbours well: the codes of a prefix, the full codes, or floats.
class Atlas {
 public:
  // The rows' space must outlive the atlas.
  Atlas(const Embedding& rows, const Nodes& nodes);

  // As in Nodes.
  void Reorder(std::span<const uint32_t> order);

  const CodedRows& codes() const { return codes_; }
  NodeTable table() const;
  const char* form() const { return floats_ ? "floats" : codes_.prefixes ? "principal components" : "bytes"; }
  size_t bytes() const { return codes_.bytes() + (floats_ ? BytesOf(floats_->values) : 0); }

  // How the first `count` queries see the table, as the nodes see each other. The sights refer to `room`.
  std::vector<Sight> SightsOf(const CodedQueries& queries, size_t count, Buffer<uint32_t>& room) const;
  // Such a sight, but with the best guess at true lengths. It may refer to `room`.
  Sight Refine(const NodeTable& table, const Sight& sight, Buffer<uint32_t>& room) const;

  Atlas() = default;
  void Transfer(auto& archive) { archive(codes_, directions_, floats_); }

 private:
  Atlas(const Embedding& rows, const Nodes& nodes, const Coding& coding);
  Atlas(const Embedding& rows, const Nodes& nodes, const Coding& coding, std::optional<Coding::Projected> projected);

  void UsePrefixes(CodedRows::Prefixes prefixes);
  // Each query's parts along the directions.
  Buffer<float> Project(const CodedQueries& queries, size_t count) const;
  // The share of the exam's ten nearest that are among the table's first twenty.
  double Fidelity(const Exam& exam) const;

  CodedRows codes_;
  // With a prefix, the codes of its directions, which project a query in a third of the time.
  std::optional<CodeTable> directions_;
  std::optional<Matrix> floats_;
};

}  // namespace knn
