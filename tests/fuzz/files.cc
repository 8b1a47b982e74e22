// The file readers of knn, used as an import or a query uses them. A file must be refused in words, or give rows that
// the server takes. An input is kFlagBytes of choices, and then the file.
#include <zlib.h>

#include <iostream>
#include <optional>

#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/message.h"
#include "core/data/point_messages.h"
#include "core/features/spec.h"
#include "tests/fuzz/examine.h"
#include "tests/fuzz/file_seeds.h"
#include "tests/fuzz/samples.h"
#include "tests/harness/scratch_dir.h"

namespace knn::fuzz {
namespace {

std::string Gzip(std::string_view plain) {
  constexpr int kGzipWindow = 16 + 9;
  z_stream stream{};
  Require(deflateInit2(&stream, 1, Z_DEFLATED, kGzipWindow, 1, Z_DEFAULT_STRATEGY) == Z_OK, "zlib starts");
  std::string packed(deflateBound(&stream, plain.size()), 0);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(plain.data()));
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  Require(deflate(&stream, Z_FINISH) == Z_STREAM_END, "zlib packs");
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

void SetAnyFlag(cli::FileFlags& flags, Choices& choices) {
  cli::ColumnFlags& columns = flags.columns;
  const std::string column = choices.Among({"a", "b", "c", "id", "x0"});
  const size_t flag = choices.Below(32);
  if (flag == 1) columns.label = column;
  if (flag == 2) columns.id = column;
  if (flag == 3) columns.point_weight = column;
  if (flag == 4) columns.targets.push_back(column);
  if (flag == 5) columns.attributes.push_back(column);
  if (flag == 6) columns.ignored.push_back(column);
  if (flag == 7) columns.numeric.push_back(column);
  if (flag == 8) columns.nominal.push_back(column);
  if (flag == 9) columns.ordinal.push_back(column + "=low,high");
  if (flag == 10) columns.missing_texts.emplace_back("?");
  if (flag == 11) flags.encoding = column == "a" ? "latin1" : column == "b" ? "UTF-16LE" : "Shift_JIS";
  if (flag == 12) flags.delimiter = ";";
  if (flag == 13) flags.decimal = ",";
  if (flag == 14) flags.thousands = column == "a" ? "." : ",";
  if (flag == 15) flags.skip = "1";
  if (flag == 16) flags.header = true;
  if (flag == 17) flags.no_header = true;
  if (flag == 18) flags.names = "a,b,c";
  if (flag == 19) flags.round = true;
}

struct Use {
  cli::FileFlags flags;
  v1::Metric metric;
  std::optional<v1::CollectionSpec> stored;  // Of the collection, if it exists.
  cli::Reading reading = cli::Reading::kPoints;
};

// An import checks the whole file before it sends a row, so the server must find no fault in what has passed.
void RequireTaken(const Schema& schema, cli::Rows& rows, cli::Reading reading) {
  v1::UpsertPointsRequest request;
  request.mutable_features()->Swap(&rows.features);
  if (reading == cli::Reading::kPoints) request.mutable_points()->Swap(&rows.points);
  if (IsTracing()) std::cerr << request.Utf8DebugString();
  RequireSendable(request);
  RequireOk(ReadPoints(schema, request).status(), "the server takes the rows that were read");
}

// Returns the places of the rows, or nothing if the file is refused.
std::optional<std::vector<size_t>> Read(std::string_view bytes, const Use& use, size_t batch) try {
  const cli::InputFile file(use.flags.path, bytes);
  const std::unique_ptr<cli::Source> source = cli::OpenSource(file, use.flags);
  v1::CollectionSpec spec = use.stored ? *use.stored : source->InferSpec(use.metric);
  if (use.stored && use.reading == cli::Reading::kPoints) spec = source->AdaptSpec(spec);
  if (!use.stored) {
    if (use.metric.kind_case() != v1::Metric::KIND_NOT_SET) *spec.mutable_metric() = use.metric;
    source->FrozenFit();
    cli::DescribeColumns(spec);
  }
  if (IsTracing()) std::cerr << spec.Utf8DebugString();
  RequireSendable(spec);
  const absl::StatusOr<v1::CollectionSpec> resolved = ResolveSpec(spec);
  const std::optional<Schema> schema = resolved.ok() ? std::optional<Schema>(*resolved) : std::nullopt;
  std::vector<size_t> places;
  const std::unique_ptr<cli::RowReader> reader = source->Open(spec, use.stored ? use.reading : cli::Reading::kPoints);
  for (cli::Rows rows; (rows = reader->Read(batch)).size() > 0;) {
    places.insert(places.end(), rows.places.begin(), rows.places.end());
    if (schema) RequireTaken(*schema, rows, use.reading);
  }
  return places;
} catch (const cli::Failure& failure) {
  if (IsTracing()) std::cerr << "-> " << failure.message() << "\n";
  Require(!failure.message().empty(), "a refusal gives its reason");
  return std::nullopt;
}

}  // namespace

bool Fuzz(std::string_view input) {
  if (input.size() < kFlagBytes) return false;
  Choices choices(input.substr(0, kFlagBytes));
  std::string_view bytes = input.substr(kFlagBytes);
  Use use;
  const auto kind = static_cast<FileKind>(choices.Below(kFileNames.size()));
  use.flags.path = kFileNames[static_cast<size_t>(kind)];
  const size_t packing = choices.Below(8);
  for (int i = 0; i < 2; ++i) SetAnyFlag(use.flags, choices);
  const size_t role = choices.Below(12);
  if (role % 4 == 1) use.metric.mutable_hamming();
  if (role % 4 == 2) use.metric.mutable_haversine();
  if (choices.OneIn(3)) {
    use.reading = static_cast<cli::Reading>(role % 4);
    use.stored = ResolveSpec(AnySpec(choices)).value();
  }
  if (kind == FileKind::kCompanion) {
    static const testing::ScratchDir kFolder;
    (role / 4 == 0   ? use.flags.labels
     : role / 4 == 1 ? use.flags.ids
                     : use.flags.targets) = kFolder.Write("list", bytes);
    bytes = kThreeByteVectors;
  }

  const std::optional<std::vector<size_t>> places = Read(bytes, use, 1000);
  if (packing < 6 || bytes.starts_with("\x1f\x8b")) return places.has_value();
  std::string packed = Gzip(bytes.substr(0, bytes.size() / 2)) + Gzip(bytes.substr(bytes.size() / 2));
  if (packing == 7) Scramble(packed, choices);
  const std::optional<std::vector<size_t>> unpacked = Read(packed, use, 2);
  Require(packing == 7 || unpacked == places, "neither gzip nor the size of a batch changes what is read");
  return places.has_value();
}

}  // namespace knn::fuzz
