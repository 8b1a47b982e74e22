// The learning commands, with their flags and help.
#pragma once

#include <functional>
#include <string>

#include "client/cli/commands/commands.h"
#include "client/cli/learning_flags.h"
#include "client/cli/options.h"

namespace knn::cli {

// Adds a command that takes a collection's name, given its own name, its help, its examples and its action.
using CommandAdder =
    std::function<CLI::App*(const char*, const char*, const std::string&, std::function<void(const Target&)>)>;

// The flags must outlive the commands.
void AddLearningCommands(const CommandAdder& add, LearningFlags& flags);

}  // namespace knn::cli
