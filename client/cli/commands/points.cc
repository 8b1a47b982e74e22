// get, update, delete and export.
#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/spec/point_update.h"
#include "client/cli/spec/where.h"
#include "client/cli/text/json.h"
#include "client/cli/text/output.h"
#include "client/cli/text/progress_bar.h"
#include "client/cpp/client.h"

namespace knn::cli {

void Get(const Target& target, const std::vector<std::string>& ids) {
  const v1::Collection collection = Usable(target.client.GetCollection(target.name));
  const v1::GetPointsResponse reply = Must(target.client.GetPoints(target.name, ids));
  Output output;
  for (const v1::Point& point : reply.points()) output.Write(PointJson(point, collection.spec()) + '\n');
  output.Flush();
  std::vector<std::string> missing;
  for (const std::string& id : reply.missing_ids()) missing.push_back(Quoted(id));
  if (!missing.empty()) Fail(target.name, " has no point with the id ", List(missing));
}

void Update(const Target& target, const std::vector<std::string>& ids, const UpdateFlags& flags) {
  const v1::Collection collection = Usable(target.client.GetCollection(target.name));
  const v1::PointUpdate changes = ParseUpdate(flags, collection.spec());
  v1::UpdatePointsRequest request;
  request.set_collection(collection.name());
  for (const std::string& id : ids) (*request.add_updates() = changes).set_id(id);
  Note("updated " + Count(Must(target.client.UpdatePoints(std::move(request))), "point"));
}

void Delete(const Target& target, const std::vector<std::string>& ids, const std::vector<std::string>& where,
            bool all) {
  if ((ids.empty() ? 0 : 1) + (where.empty() ? 0 : 1) + (all ? 1 : 0) != 1)
    Fail("give either the ids to delete, or --where, or --all");
  const client::Client& client = target.client;
  const auto filter = [&] { return ParseWhere(where, Usable(client.GetCollection(target.name)).spec()); };
  const uint64_t deleted = Must(all             ? client.DeleteAllPoints(target.name)
                                : where.empty() ? client.DeletePoints(target.name, ids)
                                                : client.DeleteMatchingPoints(target.name, filter()));
  Note(Cat("deleted ", Count(deleted, "point"), deleted < ids.size() ? Cat(" for ", Count(ids.size(), "id")) : ""));
}

void Export(const Target& target, const std::vector<std::string>& where) {
  const v1::Collection collection = Usable(target.client.GetCollection(target.name));
  const auto filter = where.empty() ? std::nullopt : std::optional(ParseWhere(where, collection.spec()));
  Output output;
  output.Write(HeadJson(collection) + '\n');
  size_t count = 0;
  {
    ProgressBar bar("exporting", /*prints_results=*/true);
    const auto write = [&](const v1::Point& point) {
      bar.Update(static_cast<double>(++count) / static_cast<double>(collection.point_count() + 1));
      return Caught([&] { output.Write(PointJson(point, collection.spec()) + '\n'); });
    };
    Must(target.client.ListPoints(collection.name(), write, filter));
  }
  output.Flush();
  Note("exported " + Count(count, "point"));
}

}  // namespace knn::cli
