#pragma once

#include <memory>

#include "server/dispatcher.h"

namespace grpc {
class Service;
}

namespace knn {

// LearningService. Each of its streams holds a seat, is counted as one call, and works in the background arena.
std::shared_ptr<grpc::Service> MakeLearningService(Dispatcher dispatcher);

}  // namespace knn
