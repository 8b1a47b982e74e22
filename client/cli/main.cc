// The knn program: its commands and help, and the one place where a failure is printed.
#include <cstdlib>
#include <functional>
#include <map>

#include "absl/synchronization/mutex.h"
#include "client/cli/cluster_options.h"
#include "client/cli/commands/commands.h"
#include "client/cli/completion.h"
#include "client/cli/connection.h"
#include "client/cli/learning_options.h"
#include "client/cli/options.h"
#include "client/cli/spec/choices.h"
#include "client/cli/text/message.h"
#include "client/cli/token_file.h"
#include "client/cpp/client.h"

namespace knn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

// Every command, and the variables that its flags fill in.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "knn " KNN_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    app_.footer(
        "Examples:\n"
        "  knn import penguins train.csv --label species\n"
        "  knn classify penguins test.csv\n"
        "  knn import --help");
    // They may come before the command or after it.
    AddConnectionFlags(&app_, connection_);
    AddImport();
    AddQueries();
    AddCollectionCommands();
    AddChangeCommands();
    AddPointCommands();
    AddBackupCommands();
    AddLearningCommands(std::bind_front(&CommandLine::AddCommand, this), learning_);
    AddClusterCommand(std::bind_front(&CommandLine::AddCommand, this));
    completion_ = app_.add_subcommand("completion", "Print the script that completes commands and flags in bash")
                      ->footer("Examples:\n  source <(knn completion)");
  }

  int Run(int argc, char** argv) {
    import_.command_line.assign(argv, argv + argc);
    std::vector<std::string> reversed;
    for (int i = argc - 1; i > 0; --i) reversed.push_back(Shield(argv[i]));
    try {
      app_.parse(reversed);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      Note(Cat("knn: ", DescribeMisuse(app_, error), "; see knn ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
               "--help"));
      return kMisused;
    }
    if (app_.get_subcommands().empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return kMisused;
    }
    if (completion_->parsed()) {
      PrintCompletion(app_);
      return 0;
    }
    const client::Options options = ConnectionOptions(connection_);
    const client::Client client(options);
    WithTokenFile(connection_, client, [&] {
      actions_.at(app_.get_subcommands()[0])(Target{client, name_, connection_.server, options.timeout});
    });
    return 0;
  }

 private:
  CLI::App* AddCommand(const char* name, const char* help, const std::string& examples,
                       std::function<void(const Target&)> action) {
    CLI::App* command = app_.add_subcommand(name, help)->footer("Examples:\n" + examples);
    if (command->get_name() == "alias") {
      Text(command, "ALIAS", "", name_, "The second name")->required();
    } else if (command->get_name() != "list" && command->get_name() != "cluster") {
      Text(command, "NAME", "", name_, "The collection")->required();
    }
    AddConnectionFlags(command, connection_);
    actions_[command] = std::move(action);
    return command;
  }

  void AddImport() {
    CLI::App* command = AddCommand("import", "Add a file's rows to a collection, creating it if needed",
                                   "  knn import penguins train.csv --label species\n"
                                   "  knn import gems gems.csv --target price --ordinal cut=Fair,Good,Ideal\n"
                                   "  knn import images vectors.npy --labels labels.txt --metric cosine\n"
                                   "  knn import songs vectors.npy --index graph --recall 0.9\n"
                                   "  knn import sales train.svm --target price",
                                   [this](const Target& target) { Import(target, import_); });
    FileFlags& file = import_.file;
    AddColumnFlags(command, file.columns);
    Texts(command, "--attribute", "COL", file.columns.attributes,
          "Keep a column with each point, but not as a feature");
    AddSettingFlags(command, import_.settings, /*with_defaults=*/true);
    Text(command, "--labels", "FILE", file.labels, "The labels of a .npy's rows: a .npy, or one on each line");
    Text(command, "--targets", "FILE", file.targets, "Their targets, likewise");
    Text(command, "--ids", "FILE", file.ids, "Their ids, likewise");
    command->add_flag("--round", file.round, "Round a .npy to float32 even where that loses precision");
    AddFile(command, file)->required();
    command->add_flag("--dry-run", import_.dry_run, "Check the file and show its columns, but change nothing");
    Text(command, "--resume", "TOKEN", import_.resume, "Continue an import that failed, as its message says");
  }

  // Adds what all three queries take, after each one's own flags.
  void AddQueryFlags(CLI::App* command) {
    Text(command, "-q,--query", "VALUES", query_.inline_query,
         "One query in place of a file: 1,2,3 or COL=V,COL=V; bits 0110; a string; sparse 3:0.5,9:1; tokens A,B");
    Texts(command, "--id", "ID", query_.ids, "A stored point to use as a query, which is left out of its answer");
    Text(command, "--ids", "FILE", query_.id_file, "A file of such ids: a .npy, or one on each line");
    Text(command, "--radius", "R", query_.radius, "Use only points this near; without --k, all of them");
    Text(command, "--recall", "R", query_.recall, "For lsh and graph, the recall; 1 is exact (default: the index's)");
    AddWhere(command, query_.where);
    Texts(command, "--keep", "COL", query_.file.kept, "Copy a column of the file to each query's answer");
    AddOutputFlags(command, query_.output);
    AddSkipFlags(command, query_.file.columns);
    AddFile(command, query_.file);
  }

  void AddQueries() {
    const std::string k_help = "The number of neighbours (default: the collection's)";
    CLI::App* search = AddCommand("search", "Find the nearest points to each query",
                                  "  knn search images queries.npy --k 10 > hits.csv\n"
                                  "  knn search places --query lat=48.86,lng=2.35\n"
                                  "  knn search films --id tt0133093",
                                  [this](const Target& target) { Search(target, query_); });
    Text(search, "-k,--k", "N", query_.vote.k, k_help);
    AddQueryFlags(search);

    CLI::App* classify = AddCommand("classify", "Predict a label for each query",
                                    "  knn classify penguins test.csv --k 7 --weights inverse\n"
                                    "  knn classify penguins --query Dream,37.3,17.8,191,3350,NA --probabilities",
                                    [this](const Target& target) { Classify(target, query_, classify_); });
    AddVoteFlags(classify, query_.vote, k_help);
    Texts(classify, "--class-weight", "LABEL=W", classify_.class_weights, "Multiply a label's votes by W");
    classify->add_flag("--balanced", classify_.balanced, "Weigh each label inversely to its number of points");
    Choice(classify, "--tie-break", "T", classify_.tie_break, ChoiceNames(v1::TieBreak_descriptor()),
           "Who wins a tie: {}");
    classify->add_flag("--probabilities", classify_.probabilities, "Add a column with every label's share");
    Text(classify, "--label", "COL", query_.file.columns.label, "The column of true labels (default: as at import)");
    Text(classify, "--labels", "FILE", query_.file.labels, "The true labels of a .npy's rows");

    CLI::App* regress = AddCommand("regress", "Predict numbers for each query",
                                   "  knn regress gems test.csv --average median --deviation",
                                   [this](const Target& target) { Regress(target, query_, regress_); });
    AddVoteFlags(regress, query_.vote, k_help);
    Choice(regress, "--average", "A", regress_.average, ChoiceNames(v1::Average_descriptor()), "{} (default: mean)");
    regress->add_flag("--deviation", regress_.deviation, "Add a column with the neighbours' deviation");
    Texts(regress, "--target", "COL", query_.file.columns.targets, "A column of true targets (default: as at import)");
    Text(regress, "--targets", "FILE", query_.file.targets, "The true targets of a .npy's rows");

    for (CLI::App* command : {classify, regress}) {
      command->add_flag("--neighbors,--neighbours", query_.neighbors, "Add a column with the neighbours");
      AddQueryFlags(command);
    }
  }

  void AddCollectionCommands() {
    AddOutputFlags(AddCommand("list", "List the collections", "  knn list",
                              [this](const Target& target) { ListCollections(target.client, listing_); }),
                   listing_);
    AddCommand("describe", "Show a collection's settings, state and columns", "  knn describe penguins --json",
               [this](const Target& target) { Describe(target, json_); })
        ->add_flag("--json", json_, "Write one JSON object, with the fit");
    CLI::App* create = AddCommand("create", "Create an empty collection",
                                  "  knn create images --dimensions 128 --metric cosine\n"
                                  "  knn create pets --numeric mass --nominal coat --label kind --k 3\n"
                                  "  knn create tags --tokens",
                                  [this](const Target& target) { Create(target, create_); });
    Text(create, "--dimensions", "N", create_.dimensions,
         "Hold vectors of this length; with --sparse, what every index is below");
    Text(create, "--bits", "N", create_.bits, "Hold bit vectors of this length");
    Text(create, "--text", "N", create_.text, "Hold strings of this many characters");
    create->add_flag("--sparse", create_.sparse, "Hold sparse vectors");
    create->add_flag("--tokens", create_.tokens, "Hold sets of tokens");
    Texts(create, "--numeric", "COL", create_.columns.numeric, "A feature whose values are numbers");
    AddColumnFlags(create, create_.columns);
    AddSettingFlags(create, create_.settings, /*with_defaults=*/true);
    AddCommand("drop", "Delete a collection and its points", "  knn drop penguins", Drop);
  }

  void AddChangeCommands() {
    CLI::App* alter = AddCommand("alter", "Change some of a collection's settings, while it goes on serving",
                                 "  knn alter penguins --metric manhattan --k 7\n  knn alter penguins --freeze",
                                 [this](const Target& target) { Alter(target, alter_); });
    AddSettingFlags(alter, alter_.settings, /*with_defaults=*/false);
    alter->add_flag("--freeze", alter_.freeze, "Bring the fit up to date, and keep it whatever is written");
    alter->add_flag("--unfreeze", alter_.unfreeze, "Let the fit follow the points again");

    CLI::App* alias = AddCommand("alias", "Give a collection a second name, move that name, or delete it",
                                 "  knn alias live penguins-v2\n  knn alias live --delete",
                                 [this](const Target& target) { Alias(target, aliased_, remove_alias_); });
    Text(alias, "NAME", "", aliased_, "The collection that it stands for");
    alias->add_flag("--delete", remove_alias_, "Delete the alias, and keep the collection");

    CLI::App* update = AddCommand("update", "Change the label, targets, weight or attributes of points",
                                  "  knn update penguins 000000000007 --label Gentoo --attribute checked=true",
                                  [this](const Target& target) { Update(target, ids_, update_); });
    AddIds(update, ids_)->required();
    Text(update, "--label", "LABEL", update_.label, "The new label");
    Texts(update, "--target", "NUMBER", update_.targets, "The new target; give it once for each, in order");
    Text(update, "--point-weight", "W", update_.weight, "The new weight of the point's vote");
    Texts(update, "--attribute", "NAME=VALUE", update_.attributes, "Add or replace an attribute");
    update->add_flag("--remove-label", update_.remove_label, "Take the label away");
    update->add_flag("--remove-targets", update_.remove_targets, "Take the targets away");
    Texts(update, "--remove-attribute", "NAME", update_.removed_attributes, "Take an attribute away");
  }

  void AddPointCommands() {
    CLI::App* get = AddCommand("get", "Print points as JSON Lines", "  knn get penguins 000000000000 000000000001",
                               [this](const Target& target) { Get(target, ids_); });
    AddIds(get, ids_)->required();
    CLI::App* remove =
        AddCommand("delete", "Delete points", "  knn delete penguins 000000000007\n  knn delete penguins --all",
                   [this](const Target& target) { Delete(target, ids_, where_, all_); });
    AddIds(remove, ids_);
    AddWhere(remove, where_);
    remove->add_flag("--all", all_, "Delete every point, and keep the collection");
    CLI::App* dump = AddCommand("export", "Print a collection as JSON Lines that import reads back",
                                "  knn export penguins > penguins.jsonl\n  knn import copy penguins.jsonl",
                                [this](const Target& target) { Export(target, where_); });
    AddWhere(dump, where_);
  }

  void AddBackupCommands() {
    CLI::App* backup =
        AddCommand("backup", "Save a collection to a file, while it goes on serving",
                   "  knn backup penguins penguins.knn\n  knn backup penguins - | zstd > penguins.knn.zst",
                   [this](const Target& target) { Backup(target, backup_); });
    Text(backup, "FILE", "", backup_, "A new file, a backup to replace, or - for standard output")->required();
    CLI::App* restore =
        AddCommand("restore", "Make a new collection from a backup",
                   "  knn restore penguins penguins.knn\n  zstdcat penguins.knn.zst | knn restore copy -",
                   [this](const Target& target) { Restore(target, backup_); });
    Text(restore, "FILE", "", backup_, "The backup, or - for standard input")->required();
  }

  CLI::App app_{"The command line of knnd, a k-nearest-neighbour server.", "knn"};
  std::map<const CLI::App*, std::function<void(const Target&)>> actions_;
  ConnectionFlags connection_;
  CLI::App* completion_ = nullptr;
  std::string name_;
  ImportFlags import_;
  OutputFlags listing_;
  CreateFlags create_;
  AlterFlags alter_;
  UpdateFlags update_;
  QueryFlags query_;
  ClassifyFlags classify_;
  RegressFlags regress_;
  LearningFlags learning_;
  std::vector<std::string> ids_;
  std::vector<std::string> where_;
  std::string aliased_;
  std::string backup_;
  bool remove_alias_ = false;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace
}  // namespace knn::cli

int main(int argc, char** argv) {
  // Debian builds Abseil with its deadlock detector on, which slows every lock in gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // A failure has one message of its own, without gRPC's account of it, unless the user asks for that.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  try {
    return knn::cli::CommandLine().Run(argc, argv);
  } catch (const knn::cli::Failure& failure) {
    knn::cli::Note("knn: " + failure.message());
  } catch (const std::exception& error) {
    knn::cli::Note(std::string("knn: ") + error.what());
  }
  return knn::cli::kFailed;
}
