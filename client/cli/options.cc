#include "client/cli/options.h"

#include "client/cli/spec/choices.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {
namespace {

constexpr const char* kChoices = "choices";

std::string Unshield(const std::string& word) { return word.substr(0, word.find('\0')); }

}  // namespace

std::string Shield(const std::string& word) { return word.ends_with(']') ? word + '\0' : word; }

CLI::Option* Text(CLI::App* command, const char* flag, const char* kind, std::string& value, const std::string& help) {
  const auto filled = [](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); };
  return command->add_option(flag, value, help)->type_name(kind)->transform(Unshield)->check(filled);
}

CLI::Option* Texts(CLI::App* command, const char* flag, const char* kind, std::vector<std::string>& values,
                   const char* help) {
  const auto store = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  return command->add_option(flag, store, help)->type_name(kind)->transform(Unshield)->take_all();
}

// A validator that is switched off holds the words, since the commands also take other spellings and word their own
// errors.
void Choice(CLI::App* command, const char* flag, const char* kind, std::string& value, const std::string& words,
            std::string help) {
  help.replace(help.find("{}"), 2, words);
  Text(command, flag, kind, value, help)->check(CLI::Validator(words).name(kChoices).active(false));
}

std::string ChoicesOf(CLI::Option& option) {
  try {
    std::string words = CLI::Validator(*option.get_validator(kChoices)).active(true).get_description();
    std::erase(words, ',');
    return words;
  } catch (const CLI::OptionNotFound&) {
    return "";
  }
}

CLI::Option* AddIds(CLI::App* command, std::vector<std::string>& ids) {
  return Texts(command, "ID", "", ids, "The ids; put -- before any that start with a dash")
      ->expected(1, -1)
      ->allow_extra_args();
}

void AddVoteFlags(CLI::App* command, VoteFlags& flags, const std::string& k_help) {
  Text(command, "-k,--k", "N", flags.k, k_help);
  Choice(command, "--weights", "W", flags.weights, ChoiceNames(v1::Weighting::descriptor()),
         "How distance weighs a vote: {}");
  Text(command, "--sigma", "S", flags.sigma, "Width of gaussian weights (default: the neighbours' median distance)");
}

void AddCsvFlags(CLI::App* command, OutputFlags& flags) {
  command->add_flag("--csv", flags.csv, "Write CSV even to a terminal");
  command->add_flag("--raw", flags.raw,
                    "Write CSV with text as it is, even if a spreadsheet would run it as a formula");
}

void AddOutputFlags(CLI::App* command, OutputFlags& flags) {
  command->add_flag("--json", flags.json, "Write each row as a line of JSON");
  AddCsvFlags(command, flags);
}

void AddWhere(CLI::App* command, std::vector<std::string>& where) {
  Texts(command, "--where", "TEST", where, "Only points that pass each test: 'COL<5' (= != < <= > >=) or 'COL in A,B'");
}

void AddSettingFlags(CLI::App* command, SettingFlags& flags, bool with_defaults) {
  const auto usually = [&](const std::string& value) { return with_defaults ? " (default: " + value + ")" : ""; };
  Choice(command, "--metric", "M", flags.metric.name, ChoiceNames(v1::Metric::descriptor()),
         "{}" + usually("by the kind of features"));
  Text(command, "--p", "P", flags.metric.p, "The power of minkowski: 1 or more, or inf");
  Text(command, "--covariance", "FILE", flags.metric.covariance, "A square .npy for mahalanobis (default: fitted)");
  Text(command, "--latitude", "COL", flags.metric.latitude, "For haversine (default: lat or latitude)");
  Text(command, "--longitude", "COL", flags.metric.longitude, "For haversine (default: lon, lng, long or longitude)");
  Choice(command, "--index", "I", flags.index.name, ChoiceNames(v1::Index::descriptor()), "{}" + usually("auto"));
  Text(command, "--recall", "R", flags.index.recall,
       "For lsh and graph, the share of true neighbours to find" + usually("0.95"));
  Text(command, "--hashes", "K", flags.index.hashes, "For lsh, the hashes in a key" + usually("tuned"));
  Text(command, "--tables", "L", flags.index.tables, "For lsh, the number of tables" + usually("tuned"));
  Text(command, "--width", "W", flags.index.width, "For lsh, a hash's cell width, as a distance" + usually("tuned"));
  Text(command, "--probes", "N", flags.index.probes, "For lsh, the buckets to probe in a table, in place of --recall");
  Text(command, "--seed", "S", flags.index.seed, "For lsh, what picks the hash functions" + usually("0"));
  Text(command, "--degree", "N", flags.index.degree, "For graph, the most links of a point" + usually("32"));
  Text(command, "--build-width", "N", flags.index.build_width,
       "For graph, the candidates for a point's links" + usually("128"));
  Text(command, "--search-width", "N", flags.index.search_width,
       "For graph, the candidates a query keeps, in place of --recall");
  Choice(command, "--scale", "S", flags.scale, ChoiceNames(v1::Scaling_descriptor()),
         "{}" + usually("z-score for most tables"));
  Texts(command, "--feature-weight", "COL=W", flags.feature_weights, "Multiply a scaled feature by W");
  AddVoteFlags(command, flags.defaults, "The k of queries that give none" + usually("5"));
  // These cannot change.
  if (!with_defaults) return;
  Text(command, "--shards", "N", flags.placement.shards,
       "On a cluster, the parts to spread points over" + usually("1"));
  Text(command, "--replicas", "N", flags.placement.replicas,
       "On a cluster, the nodes that hold each shard" + usually("all, or 2 with several shards"));
}

void AddSkipFlags(CLI::App* command, ColumnFlags& flags) {
  Texts(command, "--ignore", "COL", flags.ignored, "Leave a column out");
  Texts(command, "--na", "TEXT", flags.missing_texts, "Another text for a missing value, besides NA and an empty cell");
}

void AddColumnFlags(CLI::App* command, ColumnFlags& flags) {
  Text(command, "--label", "COL", flags.label, "The column of classes, for classify");
  Texts(command, "--target", "COL", flags.targets, "A column of numbers to predict, for regress");
  Text(command, "--id", "COL", flags.id, "The column of ids; on import, rows replace stored points of the same id");
  Text(command, "--point-weight", "COL", flags.point_weight, "The column that weighs each point's vote");
  Texts(command, "--nominal", "COL", flags.nominal, "A feature whose values are categories");
  Texts(command, "--ordinal", "COL=A,B,C", flags.ordinal, "A feature whose values are these levels, lowest first");
  AddSkipFlags(command, flags);
}

CLI::Option* AddFile(CLI::App* command, FileFlags& flags) {
  Choice(command, "--format", "F", flags.format, "csv, jsonl, svmlight, fvecs, bvecs, ivecs",
         "{} (default: by the file's name and content)");
  Text(command, "--encoding", "NAME", flags.encoding, "The encoding of text with no byte-order mark (default: UTF-8)");
  Text(command, "--delimiter", "C", flags.delimiter, "The CSV separator (default: the file's, of , ; | and tab)");
  Text(command, "--decimal", "C", flags.decimal, "The decimal mark, . or , (default: the file's)");
  Text(command, "--thousands", "C", flags.thousands,
       "What groups digits in threes: . , ' or a space (default: nothing)");
  Text(command, "--skip", "N", flags.skip, "The number of lines above the table (default: those of any title)");
  command->add_flag("--header", flags.header, "The first line is the column names, though they are numbers");
  command->add_flag("--no-header", flags.no_header, "The first line is data, and the columns are x0, x1 and so on");
  Text(command, "--names", "A,B,C", flags.names, "The first line is data, and the columns have these names");
  return Text(command, "FILE", "", flags.path,
              "CSV, .npy, .fvecs, .bvecs, JSON Lines or SVMlight, gzipped or not; - is standard input");
}

}  // namespace knn::cli
