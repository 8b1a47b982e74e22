#include "core/data/point_messages.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cmath>

#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "knn/store/v1/records.pb.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

absl::StatusOr<std::string> EncodeAttributes(const v1::Point& point) {
  if (point.attributes().empty()) return std::string();
  KNN_RETURN_IF_ERROR(CheckAttributes(point.attributes()));
  store::v1::Attributes attributes;
  *attributes.mutable_values() = point.attributes();
  KNN_RETURN_IF_ERROR(CheckCount("the attributes' size in bytes", attributes.ByteSizeLong(), limits::kAttributeBytes));
  return EncodeInKeyOrder(attributes);
}

absl::Status ReadFeatures(const Schema& schema, const v1::UpsertPointsRequest& request, Rows& rows) {
  RowsReader reader(schema, &rows);
  if (!request.has_features()) {
    for (const v1::Point& point : request.points()) KNN_RETURN_IF_ERROR(reader.Read(point));
    return absl::OkStatus();
  }
  KNN_RETURN_IF_ERROR(reader.Read(request.features()));
  if (!request.points().empty() && static_cast<size_t>(request.points_size()) != rows.size) {
    return Invalid("there are {} points for {} rows of packed features", request.points_size(), rows.size);
  }
  for (int row = 0; row < request.points_size(); ++row) {
    if (request.points(row).features_case() != v1::Point::FEATURES_NOT_SET) {
      return Invalid("row {} has features of its own as well as packed ones", row);
    }
  }
  return absl::OkStatus();
}

void WriteRow(const Schema& schema, const Rows& rows, size_t row, google::protobuf::Struct& out) {
  for (size_t feature = 0; feature < schema.feature_count(); ++feature) {
    const v1::Column& column = schema.column(feature);
    const size_t slot = schema.slot(feature);
    google::protobuf::Value& value = (*out.mutable_fields())[column.name()];
    value.set_null_value(google::protobuf::NULL_VALUE);
    if (column.type() == v1::COLUMN_TYPE_NOMINAL) {
      if (rows.categories[slot].has(row)) value.set_string_value(std::string(rows.categories[slot][row]));
    } else if (const double number = rows.numbers_of(row)[slot]; std::isnan(number)) {
      continue;
    } else if (column.type() == v1::COLUMN_TYPE_ORDINAL) {
      value.set_string_value(column.levels(static_cast<int>(number)));
    } else {
      value.set_number_value(number);
    }
  }
}

void WriteFeatures(const Schema& schema, const Rows& rows, size_t row, v1::Point& out) {
  const SparseRows& sparse = rows.sparse;
  switch (schema.kind()) {
    case v1::CollectionSpec::kTable:
      return WriteRow(schema, rows, row, *out.mutable_row());
    case v1::CollectionSpec::kBits:
      for (size_t bit = 0; bit < schema.length(); ++bit) {
        out.mutable_bits()->push_back((rows.strings[row][bit / 8] & MaskOfBit(bit)) != 0 ? '1' : '0');
      }
      return;
    case v1::CollectionSpec::kText:
      return out.set_text(std::string(rows.strings[row]));
    case v1::CollectionSpec::kSparse:
      out.mutable_sparse()->mutable_indices()->Add(sparse.indices.begin() + sparse.begin(row),
                                                   sparse.indices.begin() + sparse.end(row));
      return out.mutable_sparse()->mutable_values()->Add(sparse.values.begin() + sparse.begin(row),
                                                         sparse.values.begin() + sparse.end(row));
    case v1::CollectionSpec::kTokens: {
      v1::TokenSet& set = *out.mutable_tokens();
      for (size_t i = sparse.begin(row); i < sparse.end(row); ++i) set.add_values()->assign(sparse.tokens[i]);
      return;
    }
    default:
      return out.mutable_vector()->mutable_values()->Add(rows.vector(row).begin(), rows.vector(row).end());
  }
}

}  // namespace

std::string EncodeInKeyOrder(const google::protobuf::MessageLite& message) {
  std::string encoded;
  {
    google::protobuf::io::StringOutputStream sink(&encoded);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&stream);
  }
  return encoded;
}

absl::Status CheckAttributes(const google::protobuf::Map<std::string, v1::Attribute>& attributes) {
  for (const auto& [name, value] : attributes) {
    KNN_RETURN_IF_ERROR(CheckText("the attribute name", name));
    if (value.kind_case() == v1::Attribute::KIND_NOT_SET) return Invalid("attribute {} has no value", Quote(name));
    if (!std::isfinite(value.number())) {
      return Invalid("attribute {} is {}; expected a finite number", Quote(name), value.number());
    }
  }
  return absl::OkStatus();
}

absl::Status AppendAllButFeatures(const v1::Point& point, Coder& labels, Points& out) {
  KNN_RETURN_IF_ERROR(CheckText("the id", point.id(), /*may_be_empty=*/true));
  if (point.has_label()) KNN_RETURN_IF_ERROR(CheckText("the label", point.label()));
  const std::span targets(point.targets().data(), point.targets_size());
  if (!targets.empty() && targets.size() != out.target_count) {
    return Invalid("there are {} targets; the collection has {} (see target_names)", targets.size(), out.target_count);
  }
  for (const double target : targets) KNN_RETURN_IF_ERROR(CheckNumber("the target", target, -limits::kMagnitude));
  KNN_RETURN_IF_ERROR(CheckNumber("the weight", point.weight(), 0));
  KNN_ASSIGN_OR_RETURN(const std::string attributes, EncodeAttributes(point));

  out.ids.push_back(point.id());
  out.labels.codes.push_back(point.has_label() ? labels(point.label()) : CodedColumn::kMissing);
  out.AppendExtras(targets, point.has_weight() ? point.weight() : 1, attributes);
  return absl::OkStatus();
}

absl::StatusOr<Points> ReadPoints(const Schema& schema, const v1::UpsertPointsRequest& request) {
  Points points(schema);
  KNN_RETURN_IF_ERROR(ReadFeatures(schema, request, points.rows));
  if (points.size() == 0) return Invalid("the request has no points");
  Coder labels(&points.labels.dictionary);
  for (size_t row = 0; row < points.size(); ++row) {
    const v1::Point& point = request.points().empty() ? v1::Point::default_instance() : request.points(row);
    if (const absl::Status status = AppendAllButFeatures(point, labels, points); !status.ok()) {
      return At(fmt::format("row {}", row), status);
    }
  }
  return points;
}

void WritePoint(const Schema& schema, const Points& points, size_t row, v1::Point& out) {
  WriteFeatures(schema, points.rows, row, out);
  WriteAllButFeatures(points, row, out);
}

void WriteAllButFeatures(const Points& points, size_t row, v1::Point& out) {
  out.set_id(std::string(points.ids[row]));
  if (points.labels.has(row)) out.set_label(std::string(points.labels[row]));
  for (const double target : points.targets_of(row)) out.add_targets(target);
  if (points.weight(row) != 1) out.set_weight(points.weight(row));
  if (const std::string_view encoded = points.attributes_of(row); !encoded.empty()) {
    store::v1::Attributes attributes;
    attributes.ParseFromArray(encoded.data(), encoded.size());
    out.mutable_attributes()->swap(*attributes.mutable_values());
  }
}

}  // namespace knn
