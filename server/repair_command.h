#pragma once

#include <string>

namespace knn {

// knnd --repair. Reports on standard output, and returns the exit code: 0 if everything in the folder now opens.
int RunRepair(const std::string& data_dir);

}  // namespace knn
