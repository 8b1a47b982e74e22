#include "server/cluster/call_errand.h"

#include "core/data/status.h"

namespace knn::cluster {

CallErrand::CallErrand(Call* call)
    : Errand(Errand::Until(call->deadline, [call] { return call->is_cancelled(); })), call_(*call) {}

CallErrand::~CallErrand() {
  if (made.empty()) return;
  if (!call_.new_token.empty()) call_.new_token += ',';
  call_.new_token += made.ToString();
}

absl::StatusOr<std::shared_ptr<const View>> CallErrand::Begin(Node& node) {
  is_cut_off = [&node] { return !node.nats->is_connected(); };
  KNN_ASSIGN_OR_RETURN(needed, Token::Parse(call_.token));
  std::shared_ptr<const View> view = node.directory->view();
  if (view->position == 0) return absl::UnavailableError("this node has not joined its cluster yet");
  if (needed.empty()) return view;
  return node.directory->Reach(needed[Token::KeyOfCatalog(view->catalog.cluster_id())], *this);
}

absl::StatusOr<std::shared_ptr<const Listing>> CallErrand::Begin(Node& node, const std::string& name) {
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, Begin(node));
  absl::StatusOr<std::shared_ptr<const Listing>> found = view->Find(name);
  if (!absl::IsNotFound(found.status())) return found;
  return node.directory->Refresh(Patience(*this).Left(500ms)).value_or(view)->Find(name);
}

}  // namespace knn::cluster
