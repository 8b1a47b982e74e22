#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/files/line_reader.h"
#include "client/cli/rows/feature_packer.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Some consecutive rows of a file.
struct Rows {
  v1::Features features;
  // For each row, all but its features; or nothing, if the file holds only features.
  google::protobuf::RepeatedPtrField<v1::Point> points;
  // For each row, the number by which a person finds it in the file.
  std::vector<size_t> places;
  // Row by row, the cells that FileFlags::kept names.
  std::vector<std::string> kept;

  size_t size() const { return places.size(); }
};

// One pass over the points or queries of a file. A subclass reads one row at a time.
class RowReader {
 public:
  virtual ~RowReader() = default;

  // Up to `max_rows` rows, fewer if they are large, and none at the end. One file is always cut at the same rows.
  Rows Read(size_t max_rows);
  // The same into earlier rows of this reader, whose memory is used again. After a failure they are the rows before the
  // bad one, though the features may hold a part of that too.
  void Read(size_t max_rows, Rows& rows);

  // For a pass that only checks: see FeaturePacker.
  void LeaveOutNumbers() { packer_.LeaveOutNumbers(); }

  // A copy of a reader and its place in the file's text.
  struct Copy {
    std::unique_ptr<RowReader> reader;
    LineReader* lines = nullptr;
  };
  // For sharing the rest of a pass among threads, once a row has been read. A file that is not text gives none.
  virtual Copy Fork() const { return {}; }

  // As in "points.csv, line 3".
  virtual std::string Where(size_t place) const = 0;
  // The share of the file that has been read.
  virtual double progress() const = 0;

 protected:
  explicit RowReader(const v1::CollectionSpec& spec) : packer_(spec) {}

  RowReader(const RowReader&) = default;

  // Fork, for a subclass and its member that reads the text.
  template <typename Reader, typename Lines>
  static Copy CopyOf(const Reader& reader, Lines Reader::* lines) {
    auto copy = std::make_unique<Reader>(reader);
    LineReader* const copied_lines = &(*copy.*lines);
    return {std::move(copy), copied_lines};
  }

  FeaturePacker& packer() { return packer_; }
  void Keep(std::string_view cell) { kept_bytes_ += kept_.emplace_back(cell).size(); }

 private:
  // Packs the next row's features and fills in the rest of it, or returns false at the end. `point` is null unless
  // has_points().
  virtual bool ReadRow(v1::Point* point) = 0;
  virtual bool has_points() const = 0;
  // The place of the row last read, or being read.
  virtual size_t place() const = 0;

  FeaturePacker packer_;
  std::vector<std::string> kept_;
  size_t kept_bytes_ = 0;
};

}  // namespace knn::cli
