// knn cluster and its commands, with their flags and help.
#pragma once

#include "client/cli/learning_options.h"

namespace knn::cli {

void AddClusterCommand(const CommandAdder& add);

}  // namespace knn::cli
