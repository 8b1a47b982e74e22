#include "server/call_seats.h"

#include <grpcpp/server.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <mutex>
#include <optional>

namespace knn {
namespace {

std::atomic<SeatTable*> seats = nullptr;
thread_local std::optional<SeatTable::Seat> seat;

class Usher final : public grpc::Server::GlobalCallbacks {
 public:
  void PreSynchronousRequest(grpc::ServerContext* context) override {
    seat.emplace(seats.load(), [context] { context->TryCancel(); }).StartWaiting();
  }
  void PostSynchronousRequest(grpc::ServerContext* /*context*/) override { seat.reset(); }
};

}  // namespace

void SeatCallsAt(SeatTable* table) {
  seats = table;
  static std::once_flag once;
  // Whatever its header says, gRPC deletes it.
  std::call_once(once, [] { grpc::Server::SetGlobalCallbacks(new Usher); });
}

SeatTable::Seat* CurrentSeat() { return seat ? &*seat : nullptr; }

}  // namespace knn
