// The kinds of flags that knn has, and the groups of them that several commands share.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <string>
#include <vector>

#include "client/cli/flags.h"

namespace knn::cli {

// CLI11 would read the id "[a,b]" as the two ids a and b. A NUL, which no real argument holds, hides the bracket. Every
// argument passes through this before it is parsed, and the flags below undo it.
std::string Shield(const std::string& word);

// A flag with one value. An empty one must not pass for a flag that was left out, as it would from an unset shell
// variable.
CLI::Option* Text(CLI::App* command, const char* flag, const char* kind, std::string& value, const std::string& help);
// A flag that takes one value each time it is given.
CLI::Option* Texts(CLI::App* command, const char* flag, const char* kind, std::vector<std::string>& values,
                   const char* help);

// A flag whose value is one of `words`, such as "auto, flat". They replace the "{}" in its help.
void Choice(CLI::App* command, const char* flag, const char* kind, std::string& value, const std::string& words,
            std::string help);

// The words of such a flag, between spaces; or nothing for any other.
std::string ChoicesOf(CLI::Option& option);

// These two return their positional argument.
CLI::Option* AddIds(CLI::App* command, std::vector<std::string>& ids);
CLI::Option* AddFile(CLI::App* command, FileFlags& flags);

void AddVoteFlags(CLI::App* command, VoteFlags& flags, const std::string& k_help);
// --csv and --raw.
void AddCsvFlags(CLI::App* command, OutputFlags& flags);
// Those and --json.
void AddOutputFlags(CLI::App* command, OutputFlags& flags);
void AddWhere(CLI::App* command, std::vector<std::string>& where);
// `with_defaults` puts a new collection's values in the help.
void AddSettingFlags(CLI::App* command, SettingFlags& flags, bool with_defaults);
void AddSkipFlags(CLI::App* command, ColumnFlags& flags);
void AddColumnFlags(CLI::App* command, ColumnFlags& flags);

}  // namespace knn::cli
