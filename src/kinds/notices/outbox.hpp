#pragma once

#include "engine/manager.hpp"

namespace refit::notices {

struct Notice {
  model::NoticeEvent event;
  model::HolderId work;
  Instant time;
  std::string text;                // One line, which begins with the work.
  std::vector<std::string> nodes;  // Those that it is about.
};

// What one webhook has yet to hear. It posts at most once a minute, and nothing waits for it.
class Outbox {
 public:
  Outbox(engine::Manager& manager, model::HolderId policy) : manager_(manager), policy_(std::move(policy)) {}
  Outbox(const Outbox&) = delete;

  void add(const model::NoticeReceiver& receiver, const Notice& notice);

 private:
  void begin();
  void post(const std::string& address, std::string authority_pem);
  void end(const Result<>& outcome);
  [[nodiscard]] json::object body() const;

  engine::Manager& manager_;
  model::HolderId policy_;
  model::NoticeReceiver receiver_;
  std::vector<Notice> waiting_;
  std::int64_t dropped_ = 0;
  std::vector<Notice> posted_;  // Until they are delivered, or given up.
  std::int64_t dropped_before_post_ = 0;
  int failures_ = 0;
  std::unique_ptr<kube::Transport> server_;
  std::unique_ptr<kube::Call> call_;  // A request or a pause. Null while it is idle.
};

}  // namespace refit::notices
