#include "client/cli/learning_options.h"

#include "client/cli/commands/learning.h"
#include "client/cli/spec/choices.h"

namespace knn::cli {
namespace {

constexpr const char* kOwnK = "The number of neighbours (default: the collection's)";

class Adder {
 public:
  Adder(const CommandAdder& add, LearningFlags& flags) : add_(add), flags_(flags) {}

  void AddEvaluate() {
    CLI::App* command = Add("evaluate", "Score a collection's predictions by cross-validation",
                            "  knn evaluate penguins\n"
                            "  knn evaluate wine --leave-one-out --k 15 --svg confusion.svg\n"
                            "  knn evaluate wine --project lda=2",
                            Evaluate);
    AddValidation(command);
    AddVoteFlags(command, flags_.vote, kOwnK);
    Choice(command, "--metric", "M", flags_.metric.name, ChoiceNames(v1::Metric::descriptor()), "A metric to try: {}");
    Text(command, "--p", "P", flags_.metric.p, "The power of minkowski");
    Choice(command, "--scale", "S", flags_.scale, ChoiceNames(v1::Scaling_descriptor()), "A scaling to try: {}");
    Texts(command, "--project", "STEP", flags_.steps, "A step of a projection to try, as in knn project");
    Text(command, "--svg", "FILE", flags_.picture, "Draw the confusion matrix");
  }

  void AddTune() {
    CLI::App* command = Add("tune", "Find the best k, weights, metric and scaling by cross-validation",
                            "  knn tune wine --apply\n"
                            "  knn tune wine --k 1,5,15 --metric euclidean,cosine --score macro-f1 --svg scores.svg",
                            Tune);
    AddValidation(command);
    Text(command, "-k,--k", "N,...", flags_.vote.k, "(default: odd numbers up to the root of the number of points)");
    Text(command, "--weights", "W,...", flags_.vote.weights,
         ChoiceNames(v1::Weighting::descriptor()) + " (default: all)");
    Text(command, "--sigma", "S", flags_.vote.sigma,
         "Width of gaussian weights (default: the neighbours' median distance)");
    Text(command, "--metric", "M,...", flags_.metric.name,
         "(default: the collection's, and those that suit its features)");
    Text(command, "--p", "P", flags_.metric.p, "The power of minkowski");
    Text(command, "--scale", "S,...", flags_.scale, "(default: the collection's, and those that suit its features)");
    Choice(command, "--score", "S", flags_.score, ChoiceNames(v1::Score_descriptor()),
           "{} (default: accuracy or rmse)");
    Text(command, "--top", "N", flags_.top, "How many of the best to list (default: 10, and all in JSON)");
    command->add_flag("--apply", flags_.apply, "Make the best the collection's settings");
    Text(command, "--svg", "FILE", flags_.picture, "Draw the score against k, under the best metric and scaling");
  }

  void AddResampling() {
    CLI::App* condense = Add("condense", "Copy the few points that are enough to classify the rest (Hart's rule)",
                             "  knn condense penguins penguins-small", Condense);
    CLI::App* edit = Add("edit", "Copy the points that their neighbours agree with (Wilson's rule)",
                         "  knn edit penguins penguins-clean --k 5", Edit);
    CLI::App* balance = Add("balance", "Copy a collection with its classes brought to one size",
                            "  knn balance penguins penguins-even\n"
                            "  knn balance penguins penguins-even --method undersample",
                            Balance);
    for (CLI::App* command : {condense, edit, balance}) {
      Text(command, "NEW", "", flags_.destination, "The collection to make")->required();
    }
    Text(condense, "--seed", "S", flags_.seed, "Picks the order of the points (default: 0)");
    Text(edit, "-k,--k", "N", flags_.vote.k, "The neighbours that vote (default: 3)");
    Choice(balance, "--method", "M", flags_.method, ChoiceNames(v1::BalanceMethod_descriptor()), "{} (default: smote)");
    Text(balance, "--class-size", "N", flags_.class_size, "(default: that of the largest class, or of the smallest)");
    Text(balance, "-k,--k", "N", flags_.vote.k, "For smote, the neighbours to choose among (default: 5)");
    Text(balance, "--seed", "S", flags_.seed, "Picks the points (default: 0)");
  }

  void AddProject() {
    CLI::App* command = Add("project", "Select features or learn a projection, which queries then pass through",
                            "  knn project wine lda\n"
                            "  knn project wine mutual-information=8 nca=3\n"
                            "  knn project wine --remove",
                            Project);
    const std::string help = "METHOD, or METHOD=N to keep N values: " + ChoiceNames(v1::ProjectionMethod_descriptor());
    Texts(command, "STEP", "", flags_.steps, help.c_str())->expected(1, -1)->allow_extra_args();
    command->add_flag("--remove", flags_.remove, "Remove the projection, and let the fit follow the points again");
  }

  void AddOthers() {
    Add("diagnose", "Find what harms a collection's predictions, and how to mend it", "  knn diagnose wine", Diagnose);

    CLI::App* fill = Add("fill", "Predict labels for the points that have none",
                         "  knn fill penguins > guesses.csv\n  knn fill penguins --store 0.9", Fill);
    AddVoteFlags(fill, flags_.vote, kOwnK);
    Text(fill, "--store", "C", flags_.store,
         "Store the labels with at least this confidence, 0 to 1, marked as predicted");
    AddCsvFlags(fill, flags_.output);

    CLI::App* plot = Add("plot", "Draw the decision boundary over two columns or components",
                         "  knn plot wine wine.svg\n"
                         "  knn plot penguins bills.svg --x bill_length_mm --y bill_depth_mm --k 1,15",
                         Plot);
    Text(plot, "FILE", "", flags_.picture, "The SVG to write or replace, or - for standard output")->required();
    Text(plot, "-x,--x", "COL", flags_.x,
         "The column across (default: the first component of the projection, or a PCA)");
    Text(plot, "-y,--y", "COL", flags_.y, "The column up (default: the second)");
    AddVoteFlags(plot, flags_.vote, "A panel for each of these, with commas (default: 1,5,15)");
    Text(plot, "--resolution", "N", flags_.resolution, "The cells along a side (default: 200)");
  }

 private:
  CLI::App* Add(const char* name, const char* help, const char* examples,
                void (*action)(const Target&, const LearningFlags&)) {
    CLI::App* command =
        add_(name, help, examples, [action, flags = &flags_](const Target& target) { action(target, *flags); });
    command->add_flag("--json", flags_.json, "Write the result as JSON");
    return command;
  }

  void AddValidation(CLI::App* command) {
    ValidationFlags& flags = flags_.validation;
    Choice(command, "--task", "T", flags.task, ChoiceNames(v1::Task_descriptor()),
           "{} (default: classify, given labels)");
    Text(command, "--folds", "N", flags.folds, "The number of folds, stratified by label (default: 5)");
    Text(command, "--seed", "S", flags_.seed, "Picks the folds (default: 0)");
    Text(command, "--fold-attribute", "NAME", flags.fold_attribute, "The attribute whose value is each point's fold");
    command->add_flag("--leave-one-out", flags.leave_one_out, "Score each point by all the others");
    command->add_flag("--shared-fit", flags.shared_fit, "With that, fit the transform just once, on all the points");
    Choice(command, "--tie-break", "T", flags.tie_break, ChoiceNames(v1::TieBreak_descriptor()), "Who wins a tie: {}");
  }

  const CommandAdder& add_;
  LearningFlags& flags_;
};

}  // namespace

void AddLearningCommands(const CommandAdder& add, LearningFlags& flags) {
  Adder adder(add, flags);
  adder.AddEvaluate();
  adder.AddTune();
  adder.AddResampling();
  adder.AddProject();
  adder.AddOthers();
}

}  // namespace knn::cli
