// node hold and node release. The NodeHold that they make and delete has the node's name.

#include "kinds/holds/node_hold.hpp"

#include "cli/commands.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/outage_patience.hpp"
#include "engine/kind.hpp"

namespace refit::cli {
namespace {

constexpr Duration hold_poll_interval = 500ms;

// Empty if there is none.
Result<std::optional<holds::NodeHold>> read_own_hold(Cluster& cluster, const std::string& node) {
  const auto object = cluster.call(kube::get(engine::resource_of<holds::NodeHold>.path("", node)));
  if (!object && object.error().kind == ErrorKind::NotFound) return std::nullopt;
  auto hold = holds::NodeHold::from_json(TRY(about(fmt::format(R"(reading NodeHold "{}")", node), object)));
  if (hold.node != node) {
    return invalid(R"(NodeHold "{}" is for another node, "{}"; manage it with kubectl)", hold.name,
                   hold.node);
  }
  return hold;
}

// Asking again for the same reason is allowed, so that a wait can be taken up again or made urgent.
Result<kube::Request> hold_request(const Context& context, const std::optional<holds::NodeHold>& existing,
                                   std::string_view user) {
  const std::string& node = context.argument(0);
  const std::string reason = context.given().value("reason");
  const auto mode = context.given().has("cordon-only") ? model::HoldMode::Cordon : model::HoldMode::Drain;
  json::object hold{{"apiVersion", fmt::format("{}/{}", model::own::group, model::own::version)},
                    {"kind", holds::NodeHold::kind},
                    {"metadata", json::object{{"name", node}}},
                    {"spec", json::object{{"nodeName", node},
                                          {"mode", model::name_of(mode)},
                                          {"reason", reason},
                                          {"urgent", context.given().has("urgent")}}}};
  if (!user.empty()) object_at(hold, {"metadata", "annotations"})[model::own::requested_by] = user;
  if (!existing) return kube::create(engine::resource_of<holds::NodeHold>.collection_path(), hold);
  if (existing->reason != reason) {
    return fail(
        ErrorKind::Conflict,
        R"(node "{}" already has a hold, for "{}"; give that reason to wait for it, or release it first)",
        node, existing->reason);
  }
  object_at(hold, {"metadata"})["uid"] = existing->uid;
  return kube::merge_patch(engine::resource_of<holds::NodeHold>.path("", node), hold);
}

Result<> await_hold(Context& context, Cluster& cluster, const holds::NodeHold& asked,
                    std::optional<Duration> limit) {
  const Instant start = cluster.clock().now();
  std::string told;
  OutagePatience patience;
  for (;; cluster.sleep(hold_poll_interval)) {
    const auto read = read_own_hold(cluster, asked.node);
    // The API server may be on the node that is being drained.
    if (patience.final(read, cluster.clock().now())) return std::unexpected(read.error());
    std::string news = read ? "" : read.error().message;
    if (read) {
      if (!*read || (*read)->uid != asked.uid)
        return fail(ErrorKind::NotFound, "the NodeHold was deleted meanwhile");
      if ((*read)->granted()) return {};
      if ((*read)->answered()) news = (*read)->ready_condition()["message"].text();
    }
    if (!news.empty() && std::exchange(told, news) != news)
      context.write(render_paragraph("Waiting: ", news));
    if (limit && cluster.clock().now() >= start + *limit) {
      return fail(ErrorKind::Unavailable,
                  "node \"{0}\" is not yours after {1}{2}. The request stands; to withdraw it, run: "
                  "kubectl refit node release {0}",
                  asked.node, format_duration(*limit),
                  told.empty() ? ", and the operator has not answered" : "");
    }
  }
}

}  // namespace

Result<> run_node_hold(Context& context) {
  const std::string& node = context.argument(0);
  const auto limit = TRY(context.duration("timeout"));
  Cluster* cluster = TRY(context.cluster());
  const auto subject = fmt::format(R"(cannot hold node "{}")", node);
  TRY(about(subject, cluster->call(kube::get(kube::nodes.path("", node)))));
  const auto existing = TRY(read_own_hold(*cluster, node));
  kube::Request request = TRY(hold_request(context, existing, context.dry_run() ? "" : cluster->user_name()));
  if (context.dry_run()) {
    context.say(R"([dry-run] Would hold node "{}")", node);
    context.end_dry_run();
    return {};
  }
  const auto stored = cluster->call(std::move(request));
  if (!stored && stored.error().kind == ErrorKind::NotFound) {
    return invalid("{}: the cluster has no NodeHold kind; install Refit's chart", subject);
  }
  const auto hold = holds::NodeHold::from_json(TRY(about(subject, stored)));
  context.say(R"(Asked for node "{}". The request stands if you stop waiting.)", node);
  TRY(await_hold(context, *cluster, hold, limit));
  context.say(R"(Node "{0}" is {1}. To give it back, run: kubectl refit node release {0})", node,
              hold.mode == model::HoldMode::Cordon ? "cordoned" : "cordoned and drained");
  return {};
}

Result<> run_node_release(Context& context) {
  const std::string& node = context.argument(0);
  Cluster* cluster = TRY(context.cluster());
  const auto hold = TRY(read_own_hold(*cluster, node));
  if (!hold) {
    context.say(R"(Node "{}" has no hold from "node hold")", node);
  } else if (context.dry_run()) {
    context.say(R"([dry-run] Would release node "{}")", node);
    context.end_dry_run();
  } else {
    TRY(about(fmt::format(R"(cannot release node "{}")", node),
              cluster->call(kube::remove(engine::resource_of<holds::NodeHold>.path("", node), hold->uid))));
    context.say(R"(Released node "{}". The operator uncordons it once no other work needs it.)", node);
  }
  // Another person's or tool's hold is theirs to end.
  for (const JsonView object :
       cluster->list({engine::resource_of<holds::NodeHold>}).value_or(std::vector<json::value>())) {
    const auto other = holds::NodeHold::from_json(object);
    if (other.node != node || other.name == node) continue;
    context.warn(fmt::format(
        R"(NodeHold "{0}" also asks for it, for "{1}"; to end that, run: kubectl delete nodehold {0})",
        other.name, other.reason));
  }
  return {};
}

}  // namespace refit::cli
