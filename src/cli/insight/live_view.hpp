#pragma once

#include <optional>

#include "cli/feed.hpp"
#include "cli/insight/view.hpp"
#include "engine/inspector.hpp"

namespace refit::cli {

// The operator's view of a real cluster, kept up to date for as long as the loop runs. It only reads.
class LiveView final : public View, private kube::Transport {
 public:
  // Returns once everything has been listed. An operator would go on trying; this fails at the first refusal.
  [[nodiscard]] static Result<std::unique_ptr<LiveView>> open(Context& context);

  [[nodiscard]] const engine::Manager& look() override { return inspector_.look(); }
  // Why the view may be out of date, if a read has lately failed and no watch has delivered since.
  [[nodiscard]] std::optional<Error> trouble() const override;
  [[nodiscard]] Result<> follow_history(planner::ByName<json::value>& pages) override;

 private:
  LiveView(Cluster& cluster, model::Settings settings);

  std::unique_ptr<kube::Call> send(kube::Request request, kube::ResponseHandler done) override;
  std::unique_ptr<kube::Call> stream(kube::Request request,
                                     std::move_only_function<void(std::string_view)> on_data,
                                     kube::ResponseHandler done) override;
  void note(const std::string& path, const Result<kube::Response>& answer);

  Cluster& cluster_;
  std::optional<Error> failure_;
  Instant failed_at_;
  Feed history_;
  engine::Inspector inspector_;
};

}  // namespace refit::cli
