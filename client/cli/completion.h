#pragma once

#include "client/cli/options.h"

namespace knn::cli {

// Prints a bash script that completes the app's commands, their flags, and the words or files that those take.
void PrintCompletion(CLI::App& app);

}  // namespace knn::cli
