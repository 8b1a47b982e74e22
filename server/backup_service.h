#pragma once

#include <memory>

#include "server/dispatcher.h"

namespace grpc {
class Service;
}

namespace knn {

// BackupService. Each of its streams holds a seat, and is counted as one call.
std::shared_ptr<grpc::Service> MakeBackupService(Dispatcher dispatcher);

}  // namespace knn
