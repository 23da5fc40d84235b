#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/transport.hpp"
#include "sim/refusal.hpp"
#include "sim/store.hpp"
#include "sim/virtual_clock.hpp"

namespace refit::sim {

struct Route;

enum class Part { Main, Status };
// Of the objects in a list, and in the answer to a write.
enum class Detail { Whole, Brief };
enum class PatchType { Merge, Strategic };

struct DeleteOptions {
  std::string uid;  // Both are preconditions, unless empty.
  std::string resource_version;
  std::optional<std::int64_t> grace_seconds;
  bool in_foreground = false;  // Only the Job controller lifts the finalizer that this adds.
};

struct Served {
  Instant time;
  std::string client;
  kube::Request request;
  int status = 0;

  [[nodiscard]] bool is_write() const { return request.method != kube::Method::Get; }
};

// The rules of the Kubernetes API over a Store. Every verb takes effect at once; delays and faults belong to
// Connection. Namespaces need not exist, and there is no authorisation or admission webhook. Of Pod
// Security there is only the refusal of the host's namespaces.
class ApiServer {
 public:
  explicit ApiServer(VirtualClock& clock);

  [[nodiscard]] VirtualClock& clock() const { return clock_; }
  [[nodiscard]] Store& store() { return store_; }
  [[nodiscard]] const Store& store() const { return store_; }

  Answer<Object> create(const Kind& kind, json::object content, std::string_view writer);
  // What create() would store.
  Answer<Object> admit(const Kind& kind, json::object content);
  Answer<Object> update(const Kind& kind, json::object content, Part part, std::string_view writer);
  Answer<Object> patch(const Kind& kind, std::string_view key, const json::value& patch, PatchType type,
                       Part part, std::string_view writer);
  // Gives the object as last stored. It is still there if a finalizer or a grace period holds it.
  Answer<Object> remove(const Kind& kind, std::string_view key, const DeleteOptions& options,
                        std::string_view writer);
  Answer<> evict(std::string_view pod_key, const DeleteOptions& options, std::string_view writer);

  // Stores an object copied from a cluster as it is, with its UID, times and status.
  Answer<Object> import(json::object content);
  // For the simulated parts of Kubernetes itself: changes any member of an object, unchecked, if it exists.
  void edit(const kube::Resource& resource, std::string_view key, std::string_view writer,
            const std::function<void(json::object&)>& change);
  // The same, but quicker: `change` sees only these members, and only they are changed.
  void edit(const kube::Resource& resource, std::string_view key, const Members& members,
            std::string_view writer, const std::function<void(json::object&)>& change);
  void set_status(const kube::Resource& resource, std::string_view key, json::object status,
                  std::string_view writer);

  // Any request but a watch.
  [[nodiscard]] kube::Response serve(kube::Request request, std::string_view client,
                                     Detail detail = Detail::Whole);
  // Forgets history and unfinished lists, so that resuming either is answered with 410.
  void compact();

  void log(Served served) {
    if (logging_) requests_.push_back(std::move(served));
  }
  // Of requests, and of the containers that kubelets start.
  void stop_logging() { logging_ = false; }
  [[nodiscard]] bool is_logging() const { return logging_; }
  [[nodiscard]] const std::vector<Served>& requests() const { return requests_; }

 private:
  struct Listing {
    std::vector<Object> objects;
    std::uint64_t version = 0;
    Duration expires{};
  };

  Answer<Object> existing(const Kind& kind, std::string_view key) const;
  // `content` has the new metadata, and the new values of the other `members`.
  Answer<Object> replace(const Kind& kind, const Object& old, Members members, json::object content,
                         Part part, std::string_view writer);
  void put_if_changed(const Kind& kind, const Object& old, const Object& next, std::string_view writer);
  Answer<kube::Response> dispatch(kube::Request& request, std::string_view client, Detail detail);
  Answer<kube::Response> serve_list(const Route& route, Detail detail);
  [[nodiscard]] std::string next_uid();

  VirtualClock& clock_;
  Store store_;
  std::map<std::uint64_t, Listing> listings_;
  std::vector<Served> requests_;
  bool logging_ = true;
  std::uint64_t serial_ = 0;  // Makes UIDs, generated names and continue tokens.
};

}  // namespace refit::sim
