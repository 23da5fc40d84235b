#include "operator/clean_up.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/all/kinds.hpp"
#include "kube/http_transport.hpp"
#include "model/attachment.hpp"
#include "model/maintenance_policy.hpp"
#include "model/node.hpp"
#include "model/storage.hpp"
#include "planner/core/plan.hpp"

namespace refit::op {
namespace {

constexpr kube::Resource cluster_roles{"rbac.authorization.k8s.io", "v1", "clusterroles"};
constexpr Duration pause_between_looks = 2s;

using Leftovers = std::vector<std::string>;

class Sweep {
 public:
  Sweep(const Options& options, const kube::Connection& connection)
      : options_(options),
        transport_(kube::make_http_transport(loop_, connection, "refit-clean-up")),
        deadline_(loop_.now() + options.clean_up_timeout) {}

  Result<> run() {
    const auto outcome = sweep();
    if (!outcome) std::ignore = withdraw_request();
    return outcome;
  }

 private:
  Result<> sweep() {
    if (options_.settings.standby_volumes) {
      const auto request = [this]() -> Result<Leftovers> {
        TRY(request_release());
        return Leftovers();
      };
      TRY(until_nothing_is_left(request));
      TRY(until_nothing_is_left([this] { return standbys_left(); }));
    }
    if (options_.clean_up != CleanUp::Everything) return {};
    std::vector<kube::Resource> work;
    std::vector settings{engine::resource_of<model::MaintenancePolicy>};
    for (const auto& kind : kinds::all()) {
      for (const auto& each : kind.work) work.push_back(each.resource);
      settings.insert(settings.end(), kind.policies.begin(), kind.policies.end());
    }
    // The policies last, since uninstalling a package may need a reboot.
    TRY(until_nothing_is_left([&] { return delete_all(work); }));
    TRY(until_nothing_is_left([this] { return holds_left(); }));
    return until_nothing_is_left([&] { return delete_all(settings); });
  }

  // Errors are waited out too, as the API server may be on a node that is rebooting.
  Result<> until_nothing_is_left(const std::function<Result<Leftovers>()>& look) {
    for (;;) {
      const auto left = look();
      if (left && left->empty()) return {};
      const auto what = left ? some_of(*left, 20) : left.error().message;
      if (loop_.now() >= deadline_)
        return fail(ErrorKind::Unavailable, "not cleaned up after {}: {}",
                    format_duration(options_.clean_up_timeout), what);
      log::info("waiting for: {}", what);
      const auto pause = loop_.after(pause_between_looks, [this] { loop_.stop(); });
      loop_.run();
    }
  }

  Result<json::value> call(kube::Request request) {
    Result<json::value> body;
    const auto sent = transport_->send(std::move(request), [&](const Result<kube::Response>& answer) {
      body = kube::body_of(answer);
      loop_.stop();
    });
    loop_.run();
    return body;
  }

  Result<> each(kube::Query query, std::move_only_function<void(JsonView)> visit) {
    Result<> outcome;
    const auto listing =
        kube::list(*transport_, std::move(query), std::move(visit), [&](const Result<std::string>& listed) {
          if (!listed && listed.error().kind != ErrorKind::NotFound)
            outcome = std::unexpected(listed.error());
          loop_.stop();
        });
    loop_.run();
    return outcome;
  }

  // The request goes with the operator's right to make standbys, so it neither ends early nor meets a new
  // install.
  Result<> request_release() {
    json::object request;
    auto& metadata = object_at(request, {"metadata"});
    metadata["name"] = model::own::release_standbys;
    if (!options_.standby_role.empty()) {
      const auto role = TRY(call(kube::get(cluster_roles.path("", options_.standby_role))));
      metadata["ownerReferences"].emplace_array().push_back(
          json::object{{"apiVersion", "rbac.authorization.k8s.io/v1"},
                       {"kind", "ClusterRole"},
                       {"name", options_.standby_role},
                       {"uid", JsonView(role)["metadata"]["uid"].text()}});
    }
    const auto made = call(kube::create(kube::config_maps.collection_path(options_.settings.ns), request));
    return made || made.error().kind == ErrorKind::Conflict ? Result<>() : std::unexpected(made.error());
  }

  Result<json::value> withdraw_request() {
    return call(
        {kube::Method::Delete, kube::config_maps.path(options_.settings.ns, model::own::release_standbys)});
  }

  Result<Leftovers> standbys_left() {
    Leftovers left;
    planner::ByName<std::vector<std::string>> volumes;
    TRY(each({kube::nodes}, [&](JsonView object) {
      const auto node = model::Node::from_json(object);
      volumes[node.name] = *node.volumes;
      const auto steers = [](const auto& label) {
        return label.first.starts_with(model::own::steering_prefix);
      };
      if (std::ranges::any_of(node.labels, steers))
        left.push_back("the steering labels of node " + node.name);
    }));
    TRY(each({kube::attachments, "", std::string(model::own::standby)}, [&](JsonView object) {
      const auto found = model::Attachment::from_json(object);
      // One that its node lists has been taken over by Kubernetes.
      if (std::ranges::count(volumes[found.node], model::unique_volume_name(found.handle, found.driver)) == 0)
        left.push_back(fmt::format("the standby of claim {} on node {} (VolumeAttachment {})", found.claim,
                                   found.node, found.name));
    }));
    TRY(each({kube::claims}, [&](JsonView object) {
      const auto claim = model::PersistentVolumeClaim::from_json(object);
      if (claim.has_standby_finalizer()) left.push_back("the finalizer of claim " + claim.key());
    }));
    return left;
  }

  Result<Leftovers> holds_left() {
    Leftovers left;
    TRY(each({kube::nodes}, [&](JsonView node) {
      if (node["metadata"]["annotations"][model::own::hold])
        left.push_back("the hold on node " + node["metadata"]["name"].string());
      if (std::ranges::count(model::Node::from_json(node).taints, model::planned_taint, &model::Taint::key) >
          0)
        left.push_back(
            fmt::format("the taint {} of node {}", model::planned_taint, node["metadata"]["name"].text()));
    }));
    return left;
  }

  Result<Leftovers> delete_all(const std::vector<kube::Resource>& kinds) {
    Leftovers left;
    for (const auto& kind : kinds) {
      std::vector<model::Meta> objects;
      TRY(each({kind}, [&](JsonView object) { objects.push_back(model::Meta::from_json(object)); }));
      for (const auto& object : objects) {
        if (!object.deleting) TRY(call(kube::remove(kind.path(object.ns, object.name), object.uid)));
        left.push_back(fmt::format("{}/{}", kind.plural, object.key()));
      }
    }
    return left;
  }

  const Options& options_;
  kube::Loop loop_;
  std::unique_ptr<kube::Transport> transport_;
  Instant deadline_;
};

}  // namespace

Result<> clean_up(const Options& options, const kube::Connection& connection) {
  return Sweep(options, connection).run();
}

}  // namespace refit::op
