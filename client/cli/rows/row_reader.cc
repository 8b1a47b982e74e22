#include "client/cli/rows/row_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// About what fills one request.
constexpr size_t kBatchBytes = limits::kRequestBytes / 2;

// The encoded size of a field of this length, with its tag.
size_t FieldBytes(size_t length) { return 1 + google::protobuf::io::CodedOutputStream::VarintSize64(length) + length; }

void CheckAttributes(const v1::Point& point) {
  size_t bytes = 0;
  for (const auto& [name, value] : point.attributes()) {
    bytes += FieldBytes(FieldBytes(CheckText(name, name).size()) + FieldBytes(value.ByteSizeLong()));
    if (bytes > limits::kAttributeBytes) {
      throw BadCell(name, "the row's attributes are over the limit of ", limits::kAttributeBytes, " bytes");
    }
  }
}

}  // namespace

Rows RowReader::Read(size_t max_rows, Rows spent) {
  Rows rows;
  rows.points.Swap(&spent.points);
  rows.points.Clear();
  packer_.Recycle(std::move(spent.features));
  try {
    for (size_t bytes = 0; rows.size() < max_rows && bytes + kept_bytes_ + packer_.bytes() < kBatchBytes;) {
      v1::Point* point = has_points() ? rows.points.Add() : nullptr;
      if (!ReadRow(point)) {
        if (point != nullptr) rows.points.RemoveLast();
        break;
      }
      rows.places.push_back(place());
      if (point == nullptr) continue;
      if (!point->attributes().empty()) CheckAttributes(*point);
      bytes += point->ByteSizeLong();
    }
  } catch (const BadRow& bad) {
    Fail(bad.At(Where(place())));
  }
  rows.features = packer_.Take();
  rows.kept.swap(kept_);
  kept_bytes_ = 0;
  return rows;
}

}  // namespace knn::cli
