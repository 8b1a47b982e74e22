#include "client/cli/text/json.h"

#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <map>

#include "client/cli/text/message.h"

namespace knn::cli {

std::string JsonString(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    // U+0080 to U+009F are controls that JSON would allow but a terminal would obey.
    const bool c1 = text[i] == '\xc2' && i + 1 < text.size() && static_cast<uint8_t>(text[i + 1]) < 0xa0;
    const auto c = static_cast<uint8_t>(text[c1 ? ++i : i]);
    if (c1 || c < 0x20 || c == 0x7f) {
      quoted += {'\\', 'u', '0', '0', kHex[c / 16], kHex[c % 16]};
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += text[i];
  }
  return quoted + '"';
}

namespace {

// Collects the members of an object or an array.
class Members {
 public:
  void Add(std::string_view value) { text_.append(text_.empty() ? "" : ",").append(value); }
  void Add(std::string_view key, std::string_view value) { Add(JsonString(key).append(":").append(value)); }
  std::string Object() const { return Cat("{", text_, "}"); }
  std::string Array() const { return Cat("[", text_, "]"); }

 private:
  std::string text_;
};

// Readers take "-0" for the integer 0.
std::string Json(double number) { return number == 0 && std::signbit(number) ? "-0.0" : Cat(number); }

// Readers go through a double, and rounding twice can miss the float whose shortest form they were given.
std::string Json(float number) {
  const NumberText text(number);
  const bool survives = number != 0 && static_cast<float>(ParseNumber(text.view()).value_or(0)) == number;
  return survives ? std::string(text.view()) : Json(double{number});
}

std::string Json(uint32_t index) { return Cat(index); }

std::string Json(const std::string& text) { return JsonString(text); }

std::string Json(const google::protobuf::Value& value) {
  if (value.has_string_value()) return JsonString(value.string_value());
  return value.has_number_value() ? Json(value.number_value()) : "null";
}

std::string Json(const v1::Attribute& attribute) {
  if (attribute.has_text()) return JsonString(attribute.text());
  if (attribute.has_integer()) return Cat(attribute.integer());
  if (attribute.has_boolean()) return attribute.boolean() ? "true" : "false";
  const std::string number = Cat(attribute.number());
  return number.find_first_of(".e") == std::string::npos ? number + ".0" : number;
}

// A message by the mapping that Protocol Buffers defines, with the API's own field names.
std::string MessageJson(const google::protobuf::Message& message, bool with_zeros = false) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = with_zeros;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) Fail("cannot write JSON: ", std::string(status.message()));
  return json;
}

std::string FitJson(const v1::Fit& fit) {
  Members features;
  for (const v1::FeatureFit& feature : fit.features()) features.Add(MessageJson(feature));
  Members members;
  members.Add("version", Cat(fit.version()));
  members.Add("point_count", Cat(fit.point_count()));
  members.Add("frozen", fit.frozen() ? "true" : "false");
  members.Add("features", features.Array());
  if (fit.has_projection()) members.Add("projection", MessageJson(fit.projection()));
  return members.Object();
}

template <typename Values>
std::string JsonArray(const Values& values) {
  Members members;
  for (const auto& value : values) members.Add(Json(value));
  return members.Array();
}

}  // namespace

std::string CollectionJson(const v1::Collection& collection) {
  Members members;
  members.Add("name", JsonString(collection.name()));
  members.Add("aliases", JsonArray(collection.aliases()));
  members.Add("point_count", Cat(collection.point_count()));
  members.Add("labeled_count", Cat(collection.labeled_count()));
  members.Add("targeted_count", Cat(collection.targeted_count()));
  members.Add("settled", collection.settled() ? "true" : "false");
  members.Add("active_index", MessageJson(collection.active_index()));
  members.Add("index_reason", JsonString(collection.index_reason()));
  if (collection.has_measured_recall()) members.Add("measured_recall", Json(collection.measured_recall()));
  if (collection.has_lsh()) members.Add("lsh", MessageJson(collection.lsh()));
  if (collection.has_graph()) members.Add("graph", MessageJson(collection.graph()));
  members.Add("segment_count", Cat(collection.segment_count()));
  members.Add("tail_size", Cat(collection.tail_size()));
  members.Add("memory_bytes", Cat(collection.memory_bytes()));
  members.Add("spec", MessageJson(collection.spec()));
  members.Add("fit", FitJson(collection.fit()));
  return members.Object();
}

std::string HeadJson(const v1::Collection& collection) {
  Members members;
  members.Add("spec", MessageJson(collection.spec()));
  v1::Fit fit = collection.fit();
  fit.clear_version();  // It counts the writes of this collection alone.
  if (fit.frozen()) members.Add("fit", MessageJson(fit));
  return members.Object();
}

std::string ResultJson(const google::protobuf::Message& result) { return MessageJson(result, /*with_zeros=*/true); }

std::string NeighborsJson(std::span<const client::Hit> hits) {
  Members members;
  for (const client::Hit& hit : hits) {
    members.Add(Cat("{\"id\":", JsonString(hit.id), ",\"distance\":", hit.distance, "}"));
  }
  return members.Array();
}

std::string ProbabilitiesJson(const v1::ClassificationBatch& batch, size_t first, size_t count) {
  Members members;
  for (size_t i = first; i < first + count; ++i) {
    members.Add(batch.labels(batch.label_indexes(i)), Json(batch.probabilities(i)));
  }
  return members.Object();
}

std::string PointJson(const v1::Point& point, const v1::CollectionSpec& spec) {
  Members members;
  members.Add("id", JsonString(point.id()));
  if (point.has_vector()) members.Add("vector", JsonArray(point.vector().values()));
  if (point.has_bits()) members.Add("bits", JsonString(point.bits()));
  if (point.has_text()) members.Add("text", JsonString(point.text()));
  if (point.has_sparse()) {
    Members sparse;
    sparse.Add("indices", JsonArray(point.sparse().indices()));
    sparse.Add("values", JsonArray(point.sparse().values()));
    members.Add("sparse", sparse.Object());
  }
  if (point.has_tokens()) members.Add("tokens", JsonArray(point.tokens().values()));
  if (spec.has_table()) {
    Members row;
    for (const v1::Column& column : spec.table().columns()) {
      const auto found = point.row().fields().find(column.name());
      row.Add(column.name(), found == point.row().fields().end() ? "null" : Json(found->second));
    }
    members.Add("row", row.Object());
  }
  if (point.has_label()) members.Add("label", JsonString(point.label()));
  if (!point.targets().empty()) members.Add("targets", JsonArray(point.targets()));
  if (point.has_weight()) members.Add("weight", Json(point.weight()));
  if (!point.attributes().empty()) {
    Members attributes;
    for (const auto& [name, value] :
         std::map<std::string, v1::Attribute>(point.attributes().begin(), point.attributes().end())) {
      attributes.Add(name, Json(value));
    }
    members.Add("attributes", attributes.Object());
  }
  return members.Object();
}

}  // namespace knn::cli
