// Short ways to write messages and to check statuses.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "knn/v1/point.pb.h"

namespace knn::testing {

// The fields of v1::Index, but for auto.
inline const std::vector<std::string> kIndexes = {"flat", "kd_tree", "ball_tree", "vp_tree"};

// Converts to any message, from Protocol Buffers' text format.
struct Text {
  template <typename Message>
    requires std::is_base_of_v<google::protobuf::Message, Message>
  operator Message() const {  // NOLINT(google-explicit-constructor)
    Message message;
    if (!google::protobuf::TextFormat::ParseFromString(text, &message)) throw std::invalid_argument(text);
    return message;
  }

  std::string text;
};

// An empty label is none.
inline v1::Point VectorPoint(const std::string& id, const std::vector<float>& values, const std::string& label = "") {
  v1::Point point;
  point.set_id(id);
  point.mutable_vector()->mutable_values()->Add(values.begin(), values.end());
  if (!label.empty()) point.set_label(label);
  return point;
}

// A number, a text, or nullptr for missing.
struct Cell {
  Cell(const char* column, double number) : name(column) { value.set_number_value(number); }
  Cell(const char* column, const std::string& text) : name(column) { value.set_string_value(text); }
  Cell(const char* column, std::nullptr_t) : name(column) { value.set_null_value(google::protobuf::NULL_VALUE); }

  std::string name;
  google::protobuf::Value value;
};

inline v1::Point RowPoint(const std::string& id, const std::vector<Cell>& cells) {
  v1::Point point;
  point.set_id(id);
  auto& fields = *point.mutable_row()->mutable_fields();
  for (const Cell& cell : cells) fields[cell.name] = cell.value;
  return point;
}

inline v1::Features FeaturesOf(const v1::Point& point) {
  v1::Features features;
  if (point.has_vector()) *features.mutable_vector() = point.vector();
  if (point.has_row()) *features.mutable_row() = point.row();
  if (point.has_bits()) features.set_bits(point.bits());
  if (point.has_text()) features.set_text(point.text());
  if (point.has_sparse()) *features.mutable_sparse() = point.sparse();
  if (point.has_tokens()) *features.mutable_tokens() = point.tokens();
  return features;
}

MATCHER_P2(HasError, code, words, "") {
  return arg.code() == code && std::string(arg.message()).find(words) != std::string::npos;
}

inline auto IsInvalid(const std::string& words) { return HasError(absl::StatusCode::kInvalidArgument, words); }

// For set-up that is not what a test is about.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace knn::testing
