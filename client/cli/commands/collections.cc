// list, create, describe and drop.
#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/json.h"
#include "client/cli/text/output.h"
#include "client/cpp/client.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

std::string Summary(const v1::Collection& collection) {
  std::vector<std::vector<std::string>> facts = {
      {"name", collection.name()},
      {"points", Cat(collection.point_count(), " (", collection.labeled_count(), " with a label, ",
                     collection.targeted_count(), " with targets)")}};
  for (auto& setting : DescribeSettings(collection.spec())) facts.push_back(std::move(setting));
  facts.push_back(
      {"in use", Cat(ChoiceName(collection.active_index()), ": ", Count(collection.segment_count(), "segment"), " and ",
                     Count(collection.tail_size(), "recent point"))});
  if (const v1::Fit& fit = collection.fit(); fit.version() > 0) {
    facts.push_back({"fit", Cat("version ", fit.version(), ", on ", Count(fit.point_count(), "point"))});
  }
  if (collection.fit().regularized()) facts.push_back({"covariance", "singular, so it was regularised"});
  facts.push_back({"settled", collection.settled() ? "yes" : "no"});
  facts.push_back({"memory", Count(collection.memory_bytes(), "byte")});

  std::string text;
  for (const std::string& line : AlignColumns(facts)) text += line + '\n';
  for (const std::string& line : AlignColumns(DescribeColumns(collection.spec()))) text += '\n' + line;
  return text;
}

}  // namespace

void ListCollections(const client::Client& client) {
  const std::vector<v1::Collection> collections = Must(client.ListCollections());
  CsvWriter csv(/*raw=*/false);
  csv.Row({"name", "points", "index", "state"});
  for (const v1::Collection& collection : collections) {
    std::string state = collection.settled() ? "settled" : "settling";
    if (!collection.failure().empty()) state = "failed: " + collection.failure();
    csv.Row({collection.name(), Cat(collection.point_count()), ChoiceName(collection.active_index()), state});
  }
  csv.Finish();
}

void Create(const Target& target, const CreateFlags& flags) {
  const ColumnFlags& columns = flags.columns;
  v1::CollectionSpec spec;
  for (v1::Column& column : DeclaredColumns(columns)) *spec.mutable_table()->add_columns() = std::move(column);
  if (spec.has_table() != flags.dimensions.empty()) {
    Fail("give either --dimensions for vectors, or --numeric, --ordinal and --nominal for the columns of a table");
  }
  if (!spec.has_table()) {
    spec.mutable_vector()->set_dimensions(ParseCount("--dimensions", flags.dimensions, limits::kDimensions));
  }
  spec.mutable_target_names()->Add(columns.targets.begin(), columns.targets.end());
  v1::FileLayout& layout = *spec.mutable_file_layout();
  layout.set_id_column(columns.id);
  layout.set_label_column(columns.label);
  layout.set_weight_column(columns.point_weight);
  layout.mutable_ignored_columns()->Add(columns.ignored.begin(), columns.ignored.end());
  layout.mutable_missing_texts()->Add(columns.missing_texts.begin(), columns.missing_texts.end());
  ApplySettings(flags.settings, &spec);
  Must(target.client.CreateCollection(target.name, spec));
  Note("created " + target.name);
}

void Describe(const Target& target, bool json) {
  const v1::Collection collection = Usable(target.client.GetCollection(target.name));
  Output output;
  output.Write(json ? CollectionJson(collection) : Summary(collection));
  output.Write('\n');
  output.Flush();
}

void Drop(const Target& target) {
  Must(target.client.DeleteCollection(target.name));
  Note("dropped " + target.name);
}

}  // namespace knn::cli
