#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/cluster.hpp"
#include "kube/watcher.hpp"

namespace refit::cli {

// The changes to one collection, for a command that looks at it again and again. It lists once and then
// watches. After a watch has failed it lists again, so a user who may not watch is only served more slowly.
class Feed final : private kube::WatchSink {
 public:
  struct Change {
    json::value object;
    bool deleted = false;
  };
  struct News {
    bool is_list = false;                   // Whatever is not among `changes` is gone.
    std::map<std::string, Change> changes;  // The last of each object, by UID.
  };

  Feed(Cluster& cluster, kube::Query query) : cluster_(cluster), query_(std::move(query)) {}
  Feed(const Feed&) = delete;  // Its watch points at it.

  // Since the last call that succeeded. It waits for a list, if one is due.
  [[nodiscard]] Result<News> news();
  // Makes a list due. A watch can be behind without knowing it.
  void start_over() { watch_.reset(); }

 private:
  void list_begin() override;
  void list_item(JsonView object) override { changed(object); }
  void list_end(std::string_view resource_version) override;
  void changed(JsonView object) override;
  void deleted(JsonView object) override;
  void failed(const Error& error) override;

  Cluster& cluster_;
  kube::Query query_;
  News news_;
  bool listed_ = false;
  std::optional<Error> error_;  // Of a list.
  std::unique_ptr<kube::Call> watch_;
};

}  // namespace refit::cli
