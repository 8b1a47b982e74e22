#include "client/cli/completion.h"

#include <map>

#include "absl/strings/str_join.h"
#include "client/cli/text/message.h"
#include "client/cli/text/output.h"

namespace knn::cli {
namespace {

// Bash splits --flag=value into three words, and HOST:PORT too.
constexpr std::string_view kCompleter = R"bash(
_knn() {
  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} command='' earlier words flags
  if [[ $word == = ]]; then
    word=
  elif [[ $flag == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _knn_flags "${command:+$command }$earlier" && command=${command:+$command }$earlier
  done
  _knn_flags "$command"
  if ! _knn_values "$command $flag" && [[ $word == -* ]]; then
    words=$flags
  fi
  COMPREPLY=()
  if [[ $words == FILE ]]; then
    compopt -o default 2>/dev/null
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  fi
}
complete -F _knn knn
)bash";

// The words that a flag or a positional argument takes, or FILE.
std::string ValuesOf(CLI::Option& option) {
  return option.get_name() == "FILE" || option.get_type_name().starts_with("FILE") ? "FILE" : ChoicesOf(option);
}

// The arms of the script's two case statements.
class Arms {
 public:
  // Adds the commands below this one too. `name` is what is typed to reach it.
  void Add(CLI::App& command, const std::string& name) {
    std::vector<std::string> below;
    for (CLI::App* next : command.get_subcommands([](CLI::App* /*any*/) { return true; })) {
      Add(*next, Cat(name, name.empty() ? "" : " ", below.emplace_back(next->get_name())));
    }
    // These are offered where no flag is being typed.
    std::string words = absl::StrJoin(below, " ");
    std::vector<std::string> flags;
    for (CLI::Option* option : command.get_options()) {
      if (option->get_positional() && words.empty()) words = ValuesOf(*option);
      const auto add = [&](const std::string& flag) {
        flags.push_back(flag);
        if (option->get_expected_min() > 0) patterns_[ValuesOf(*option)].push_back(ShellWord(Cat(name, " ", flag)));
      };
      for (const std::string& letter : option->get_snames()) add("-" + letter);
      for (const std::string& word : option->get_lnames()) add("--" + word);
    }
    commands_ += Cat("    ", ShellWord(name), ") words=", ShellWord(words),
                     " flags=", ShellWord(absl::StrJoin(flags, " ")), " ;;\n");
  }

  std::string Script() const {
    std::string values;
    for (const auto& [words, patterns] : patterns_) {
      values += Cat("    ", absl::StrJoin(patterns, " | "), ") words=", ShellWord(words), " ;;\n");
    }
    return Cat("# Completion of knn in bash, as printed by knn completion.\n",                    //
               "_knn_flags() {\n  case $1 in\n", commands_, "    *) return 1 ;;\n  esac\n}\n\n",  //
               "_knn_values() {\n  case $1 in\n", values, "    *) return 1 ;;\n  esac\n}\n", kCompleter);
  }

 private:
  std::string commands_;
  // For each list of values, the commands and flags that take it.
  std::map<std::string, std::vector<std::string>> patterns_;
};

}  // namespace

void PrintCompletion(CLI::App& app) {
  Arms arms;
  arms.Add(app, "");
  Output output;
  output.Write(arms.Script());
  output.Flush();
}

}  // namespace knn::cli
