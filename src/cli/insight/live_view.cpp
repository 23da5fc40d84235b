#include "cli/insight/live_view.hpp"

#include "cli/installation.hpp"
#include "kinds/all/kinds.hpp"
#include "kinds/history/api/page.hpp"

namespace refit::cli {
namespace {

// A watch that opens says nothing, so a failure that has not recurred within the longest back-off is over.
constexpr Duration failure_memory = 35s;

}  // namespace

Result<std::unique_ptr<LiveView>> LiveView::open(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const model::Settings settings = TRY(live_operator_settings(context));
  std::unique_ptr<LiveView> view(new LiveView(*cluster, settings));
  TRY(cluster->wait_until([&] { return view->inspector_.synced() || view->failure_; }));
  if (!view->inspector_.synced()) return std::unexpected(*view->failure_);
  return view;
}

LiveView::LiveView(Cluster& cluster, model::Settings settings)
    : cluster_(cluster),
      history_(cluster, history::Page::query(settings.ns)),
      inspector_(*this, cluster.clock(), std::move(settings), kinds::all()) {}

Result<> LiveView::follow_history(planner::ByName<json::value>& pages) {
  auto news = TRY(about("reading the history", history_.news()));
  if (news.is_list) pages.clear();
  for (auto& [uid, change] : news.changes)
    planner::replace_entry(pages, uid,
                           change.deleted ? std::nullopt : std::optional(std::move(change.object)));
  return {};
}

std::optional<Error> LiveView::trouble() const {
  return cluster_.clock().now() < failed_at_ + failure_memory ? failure_ : std::nullopt;
}

std::unique_ptr<kube::Call> LiveView::send(kube::Request request, kube::ResponseHandler done) {
  std::string path = request.path;
  return cluster_.send(std::move(request), [this, path = std::move(path),
                                            done = std::move(done)](Result<kube::Response> answer) mutable {
    note(path, answer);
    cluster_.wake();
    done(std::move(answer));
  });
}

std::unique_ptr<kube::Call> LiveView::stream(kube::Request request,
                                             std::move_only_function<void(std::string_view)> on_data,
                                             kube::ResponseHandler done) {
  std::string path = request.path;
  return cluster_.stream(
      std::move(request),
      [this, on_data = std::move(on_data)](std::string_view data) mutable {
        if (failure_ && failure_->kind != ErrorKind::Denied) failure_.reset();
        on_data(data);
      },
      [this, path = std::move(path), done = std::move(done)](Result<kube::Response> answer) mutable {
        // One look needs no watch, so one that fails must not end the wait for the lists.
        if (inspector_.synced()) note(path, answer);
        done(std::move(answer));
      });
}

void LiveView::note(const std::string& path, const Result<kube::Response>& answer) {
  // A kind that is not installed is empty, and an expired version is listed again.
  if (answer && (answer->ok() || answer->status == 404 || answer->status == 410)) return;
  failure_ = about("reading " + path.substr(0, path.find('?')), kube::body_of(answer)).error();
  failed_at_ = cluster_.clock().now();
}

}  // namespace refit::cli
