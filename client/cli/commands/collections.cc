// list, create, describe, alter, drop and alias.
#include <algorithm>
#include <limits>

#include "absl/strings/str_join.h"
#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/index_report.h"
#include "client/cli/spec/learning_requests.h"
#include "client/cli/spec/placement.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/json.h"
#include "client/cli/text/result_writer.h"
#include "client/cpp/client.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

std::string Summary(const v1::Collection& collection) {
  std::vector<std::vector<std::string>> facts = {
      {"name", collection.name()},
      {"features", DescribeFeatures(collection.spec())},
      {"points", Cat(collection.point_count(), " (", collection.labeled_count(), " with a label, ",
                     collection.targeted_count(), " with targets)")}};
  if (!collection.aliases().empty()) facts.push_back({"aliases", absl::StrJoin(collection.aliases(), ", ")});
  for (auto& setting : DescribeSettings(collection.spec())) facts.push_back(std::move(setting));
  for (auto& count : DescribePlacement(collection.spec())) facts.push_back(std::move(count));
  facts.push_back(
      {"in use", Cat(ChoiceName(collection.active_index()), ": ", Count(collection.segment_count(), "segment"), " and ",
                     Count(collection.tail_size(), "recent point"))});
  if (!collection.index_reason().empty()) facts.push_back({"reason", collection.index_reason()});
  if (const v1::Fit& fit = collection.fit(); fit.version() > 0 || fit.frozen()) {
    facts.push_back({"fit", Cat("version ", fit.version(), ", on ", Count(fit.point_count(), "point"),
                                fit.frozen() ? ", frozen" : "")});
  }
  if (const v1::Projection& projection = collection.fit().projection(); !projection.steps().empty()) {
    facts.push_back({"projection", DescribeSteps(projection.steps())});
  }
  if (collection.fit().regularized()) facts.push_back({"covariance", "singular, so it was regularised"});
  facts.push_back({"settled", collection.settled() ? "yes" : "no"});
  facts.push_back({"memory", Count(collection.memory_bytes(), "byte")});

  return JoinTables(
      {facts, DescribeIndexReport(collection), DescribeCurve(collection), DescribeColumns(collection.spec())});
}

// A spec with only the features that the flags declare.
v1::CollectionSpec DeclaredFeatures(const CreateFlags& flags) {
  const std::vector<v1::Column> columns = DeclaredColumns(flags.columns);
  const bool dense = !flags.dimensions.empty() && !flags.sparse;
  const auto kinds = {dense, !columns.empty(), !flags.bits.empty(), !flags.text.empty(), flags.sparse, flags.tokens};
  if (std::ranges::count(kinds, true) != 1) {
    Fail("give one kind of features: --dimensions for vectors; --numeric, --ordinal and --nominal for the columns of ",
         "a table; --bits; --text; --sparse; or --tokens");
  }
  v1::CollectionSpec spec;
  if (dense) spec.mutable_vector()->set_dimensions(ParseCount("--dimensions", flags.dimensions, limits::kDimensions));
  for (const v1::Column& column : columns) *spec.mutable_table()->add_columns() = column;
  if (!flags.bits.empty()) spec.mutable_bits()->set_length(ParseCount("--bits", flags.bits, limits::kDimensions));
  if (!flags.text.empty()) spec.mutable_text()->set_length(ParseCount("--text", flags.text, limits::kDimensions));
  if (flags.sparse) {
    constexpr size_t kMost = std::numeric_limits<uint32_t>::max();
    spec.mutable_sparse()->set_dimensions(
        flags.dimensions.empty() ? 0 : ParseCount("--dimensions", flags.dimensions, kMost));
  }
  if (flags.tokens) spec.mutable_tokens();
  return spec;
}

}  // namespace

void ListCollections(const client::Client& client, const OutputFlags& flags) {
  const std::vector<v1::Collection> collections = Must(client.ListCollections());
  ResultWriter out(flags);
  out.Header({"name", "points", "index", "state", "features", "frozen", "aliases", "index_reason"});
  for (const v1::Collection& listed : collections) {
    // A list has neither the spec nor the fit.
    absl::StatusOr<v1::Collection> found = listed.failure().empty() ? client.GetCollection(listed.name()) : listed;
    if (absl::IsNotFound(found.status())) continue;
    const v1::Collection collection = Must(std::move(found));
    std::string state = collection.settled() ? "settled" : "settling";
    if (!collection.failure().empty()) state = "failed: " + collection.failure();
    out.Text(collection.name());
    out.Value(collection.point_count());
    out.Text(ChoiceName(collection.active_index()));
    out.Text(state);
    out.Text(DescribeFeatures(collection.spec()));
    out.Boolean(collection.fit().frozen());
    out.Text(absl::StrJoin(collection.aliases(), " "));
    out.Text(collection.index_reason());
    out.EndRow();
  }
  out.Finish();
}

void Create(const Target& target, const CreateFlags& flags) {
  const ColumnFlags& columns = flags.columns;
  v1::CollectionSpec spec = DeclaredFeatures(flags);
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

void Alter(const Target& target, const AlterFlags& flags) {
  if (flags.freeze && flags.unfreeze) Fail("give either --freeze or --unfreeze");
  const v1::Collection before = Usable(target.client.GetCollection(target.name));
  v1::UpdateCollectionRequest request = ParseChanges(flags.settings, before.spec());
  if (flags.freeze || flags.unfreeze) request.set_freeze_fit(flags.freeze);
  if (request.ByteSizeLong() == 0) Fail("give a setting to change; see knn alter --help");
  request.set_collection(before.name());
  const v1::Collection after = Must(target.client.UpdateCollection(request));
  const auto kept = DescribeSettings(after.spec());
  const auto old = DescribeSettings(before.spec());
  Note("altered " + before.name());
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept[i] != old[i]) Note(Cat("  ", kept[i][0], " is ", kept[i][1], ", and was ", old[i][1]));
  }
  if (!flags.unfreeze) NoteRefit(before.fit(), after.fit());
  NoteRecall(after);
}

void Drop(const Target& target) {
  Must(target.client.DeleteCollection(target.name));
  Note("dropped " + target.name);
}

void Alias(const Target& target, const std::string& collection, bool remove) {
  if (collection.empty() != remove) Fail("give either the collection that the alias stands for, or --delete");
  Must(remove ? target.client.DeleteAlias(target.name) : target.client.SetAlias(target.name, collection));
  Note(remove ? "deleted the alias " + target.name : Cat(target.name, " stands for ", collection));
}

}  // namespace knn::cli
