#pragma once

#include <functional>

#include "client/cli/connection.h"
#include "client/cpp/client.h"

namespace knn::cli {

// Runs a command that sees the writes whose token is in the --token-file, if there is one, and adds its own there.
void WithTokenFile(const ConnectionFlags& flags, const client::Client& client, const std::function<void()>& command);

}  // namespace knn::cli
