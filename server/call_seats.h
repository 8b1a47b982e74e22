// gRPC keeps a call's thread until the client has taken the reply, long after a handler may have returned. It also
// serves reflection by itself. These seat every such call from start to end.
#pragma once

#include "server/seat_table.h"

namespace knn {

// Call before a server is built. The table must outlive the server. A seat starts out as waiting for its client.
void SeatCallsAt(SeatTable* table);

// That of the call that this thread serves, or null.
SeatTable::Seat* CurrentSeat();

// While this lives, the server and not the client is what the thread's call waits for.
class Serving {
 public:
  Serving() : seat_(CurrentSeat() != nullptr && CurrentSeat()->is_waiting() ? CurrentSeat() : nullptr) {
    if (seat_ != nullptr) seat_->StopWaiting();
  }
  ~Serving() {
    if (seat_ != nullptr) seat_->StartWaiting();
  }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;

 private:
  SeatTable::Seat* seat_;
};

}  // namespace knn
