// Long work that leaves a core to queries. A lower priority only frees the worker threads: with every core busy, the
// thread that takes a call would still wait some milliseconds for its turn.
#pragma once

#include "absl/functional/function_ref.h"

namespace knn {

// Says that queries are being served. It costs about one load.
void NoteQuery();

// As RunInBackground, but a loop that starts within a second or so of a query uses one thread fewer than there are.
void RunSparingACore(absl::FunctionRef<void()> work);

}  // namespace knn
