// The gRPC services. They only carry calls to the catalogue, through one wrapper for keys, status, timing and logs.
#pragma once

#include <memory>
#include <vector>

#include "core/collection/catalog.h"
#include "server/admission.h"
#include "server/api_keys.h"
#include "server/telemetry.h"

namespace grpc {
class Service;
}

namespace knn {

// All four must outlive the services.
std::vector<std::shared_ptr<grpc::Service>> MakeServices(const ApiKeys* keys, Catalog* catalog, Telemetry* telemetry,
                                                         Admission* admission);

}  // namespace knn
