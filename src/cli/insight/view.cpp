#include "cli/insight/view.hpp"

#include "cli/forecast/copy.hpp"
#include "cli/forecast/manifests.hpp"
#include "cli/insight/live_view.hpp"
#include "kinds/all/kinds.hpp"
#include "kinds/history/api/page.hpp"
#include "sim/direct_connection.hpp"
#include "sim/world.hpp"

namespace refit::cli {
namespace {

// A bare API server, with no controller or kubelet to change what the snapshot has.
class SnapshotView final : public View {
 public:
  SnapshotView(model::Settings settings, Instant now) : clock_(now) {
    for (sim::Kind& kind : sim::custom_kinds()) api_.store().define(std::move(kind));
    inspector_.emplace(link_, clock_, std::move(settings), kinds::all());  // It watches from the start.
  }

  [[nodiscard]] Result<> load(std::vector<json::value> objects) {
    for (json::value& object : objects) {
      const JsonView whole(object);
      const auto identity = model::Identity::from_json(whole);
      const auto subject = fmt::format(R"({} "{}")", whole["kind"].text(), identity.key());
      if (whole["metadata"]["labels"][model::own::history]) pages_[identity.name] = object;
      const auto stored = api_.import(std::move(object.get_object()));
      if (!stored) return invalid("{}: {}", subject, stored.error().message);
    }
    while (!inspector_->synced()) invariant(clock_.step(clock_.elapsed() + 1min), "a snapshot can be listed");
    return {};
  }

  const engine::Manager& look() override { return inspector_->look(); }
  Result<> follow_history(planner::ByName<json::value>& pages) override {
    pages.merge(pages_);
    return {};
  }

 private:
  sim::VirtualClock clock_;
  sim::ApiServer api_{clock_};
  sim::DirectConnection link_{api_, "inspector"};
  std::optional<engine::Inspector> inspector_;
  planner::ByName<json::value> pages_;
};

}  // namespace

Result<std::unique_ptr<View>> open_view(Context& context) {
  const auto paths = context.given().values("snapshot");
  if (paths.empty()) return LiveView::open(context);
  ClusterCopy copy = TRY(copy_snapshot(context, paths));
  auto view = std::make_unique<SnapshotView>(std::move(copy.settings), context.backend().clock().now());
  TRY(view->load(std::move(copy.objects)));
  return view;
}

}  // namespace refit::cli
