#include "client/cli/rows/row_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// About what fills one request.
constexpr size_t kBatchBytes = limits::kRequestBytes / 2;

// The encoded size of a field of this length, with its tag.
size_t FieldBytes(size_t length) { return 1 + google::protobuf::io::CodedOutputStream::VarintSize64(length) + length; }

// About the size of a point, whose attributes must be within their limit.
size_t CheckedBytes(const v1::Point& point) {
  const size_t others = point.id().size() + point.label().size() + sizeof(double) * (point.targets_size() + 2);
  if (point.attributes().empty()) return others;
  size_t bytes = 0;
  for (const auto& [name, value] : point.attributes()) {
    bytes += FieldBytes(FieldBytes(CheckText(name, name).size()) + FieldBytes(value.ByteSizeLong()));
    if (bytes > limits::kAttributeBytes) {
      throw BadCell(name, "the row's attributes are over the limit of ", limits::kAttributeBytes, " bytes");
    }
  }
  return others + bytes;
}

}  // namespace

Rows RowReader::Read(size_t max_rows) {
  Rows rows;
  Read(max_rows, rows);
  return rows;
}

void RowReader::Read(size_t max_rows, Rows& rows) {
  rows.points.Clear();
  rows.places.clear();
  packer_.Recycle(std::move(rows.features));
  const absl::Cleanup hand_over = [&] {
    if (std::cmp_greater(rows.points.size(), rows.size())) rows.points.RemoveLast();
    rows.features = packer_.Take();
    rows.kept = std::exchange(kept_, {});
    kept_bytes_ = 0;
  };
  const bool with_points = has_points();
  try {
    for (size_t bytes = 0; rows.size() < max_rows && bytes + kept_bytes_ + packer_.bytes() < kBatchBytes;) {
      v1::Point* point = with_points ? rows.points.Add() : nullptr;
      if (!ReadRow(point)) return;
      if (with_points) bytes += CheckedBytes(*point);
      rows.places.push_back(place());
    }
  } catch (const BadRow& bad) {
    Fail(bad.At(Where(place())));
  }
}

}  // namespace knn::cli
