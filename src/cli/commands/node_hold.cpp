// node hold and node release. The NodeHold that they make and delete has the node's name.

#include "kinds/holds/node_hold.hpp"

#include "base/text.hpp"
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
Result<kube::Request> hold_request(const Context& context, const std::string& node,
                                   const std::optional<holds::NodeHold>& existing, std::string_view user) {
  const std::string reason = context.given().value("reason");
  const auto mode = context.given().has("cordon-only") ? model::HoldMode::Cordon : model::HoldMode::Drain;
  json::object hold{{"apiVersion", fmt::format("{}/{}", model::own::group, model::own::version)},
                    {"kind", holds::NodeHold::kind},
                    {"metadata", json::object{{"name", node}}},
                    {"spec", json::object{{"nodeName", node},
                                          {"mode", model::name_of(mode)},
                                          {"reason", reason},
                                          {"urgent", context.given().has("urgent")}}}};
  // A hold stays its first author's, whose own commands it lets work on the node.
  if (!user.empty() && !existing)
    object_at(hold, {"metadata", "annotations"})[model::own::requested_by] = user;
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

Result<> await_hold(Context& context, Cluster& cluster, const holds::NodeHold& asked, Instant start,
                    std::optional<Duration> limit) {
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

// One plain name is taken as it is, which needs no right to list nodes.
bool names_one_node(const Invocation& given) {
  return given.arguments.size() == 1 && !given.has("selector") &&
         given.arguments.front().find_first_of("*+?[](){}|\\^$") == std::string::npos;
}

Result<std::vector<std::string>> nodes_to_hold(Context& context, Cluster& cluster) {
  std::vector<std::string> names = context.given().arguments;
  if (names_one_node(context.given())) {
    TRY(about(fmt::format(R"(cannot hold node "{}")", names.front()),
              cluster.call(kube::get(kube::nodes.path("", names.front())))));
    return names;
  }
  const auto nodes = TRY(chosen_nodes(context));
  names.clear();
  std::ranges::transform(nodes, std::back_inserter(names), &model::Node::name);
  return names;
}

// A hold outlasts its node, so patterns are tried on the holds' own names too.
Result<std::vector<std::string>> nodes_to_release(Context& context, const std::vector<holds::NodeHold>& all) {
  const auto& given = context.given();
  if (names_one_node(given)) return given.arguments;
  if (given.arguments.empty() && !given.has("selector"))
    return invalid("choose the nodes by patterns or --selector");
  auto nodes = TRY(read_nodes(context, {}, given.value("selector")));
  for (const auto& hold : given.has("selector") ? std::vector<holds::NodeHold>() : all)
    nodes.emplace_back().name = hold.node;
  std::ranges::sort(nodes, {}, &model::Node::name);
  if (!given.arguments.empty()) TRY(keep_matching(nodes, given.arguments));
  std::vector<std::string> names;
  for (const auto& hold : all) {
    if (std::ranges::binary_search(nodes, hold.node, {}, &model::Node::name) &&
        std::ranges::count(names, hold.node) == 0)
      names.push_back(hold.node);
  }
  if (names.empty()) context.say("None of those nodes has a hold");
  return names;
}

// Only patterns and selectors can surprise.
Result<bool> is_agreed(Context& context, std::string_view verb, const std::vector<std::string>& nodes) {
  if (context.dry_run()) {
    for (const auto& node : nodes) context.say(R"([dry-run] Would {} node "{}")", verb, node);
  } else if (names_one_node(context.given())) {
    return true;
  }
  return context.go_ahead(
      fmt::format("This will {} {} ({}).", verb, counted(nodes.size(), "node"), some_of(nodes, 5)));
}

}  // namespace

Result<> run_node_hold(Context& context) {
  const auto limit = TRY(context.duration("timeout"));
  Cluster* cluster = TRY(context.cluster());
  const auto nodes = TRY(nodes_to_hold(context, *cluster));
  const auto user = context.dry_run() ? "" : cluster->user_name();
  std::vector<kube::Request> requests;
  for (const auto& node : nodes) {
    const auto existing = TRY(read_own_hold(*cluster, node));
    requests.push_back(TRY(hold_request(context, node, existing, user)));
  }
  if (!TRY(is_agreed(context, "hold", nodes))) return {};
  std::vector<holds::NodeHold> asked;
  for (auto& request : requests) {
    const auto& node = nodes[asked.size()];
    const auto subject = fmt::format(R"(cannot hold node "{}")", node);
    const auto stored = cluster->call(std::move(request));
    if (!stored && stored.error().kind == ErrorKind::NotFound)
      return invalid("{}: the cluster has no NodeHold kind; install Refit's chart", subject);
    asked.push_back(holds::NodeHold::from_json(TRY(about(subject, stored))));
    context.say(R"(Asked for node "{}". The request stands if you stop waiting.)", node);
  }
  const Instant start = cluster->clock().now();
  for (const auto& hold : asked) {
    TRY(await_hold(context, *cluster, hold, start, limit));
    context.say(R"(Node "{0}" is {1}. To give it back, run: kubectl refit node release {0})", hold.node,
                hold.mode == model::HoldMode::Cordon ? "cordoned" : "cordoned and drained");
  }
  return {};
}

Result<> run_node_release(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const auto listed = cluster->list({engine::resource_of<holds::NodeHold>});
  if (!listed && !names_one_node(context.given()))
    return about("listing NodeHolds", Result<>(std::unexpected(listed.error())));
  std::vector<holds::NodeHold> all;
  if (listed) std::ranges::transform(*listed, std::back_inserter(all), holds::NodeHold::from_json);
  StringMap uids;  // By node.
  std::vector<std::string> held;
  for (const auto& node : TRY(nodes_to_release(context, all))) {
    const auto hold = TRY(read_own_hold(*cluster, node));
    if (hold) uids[held.emplace_back(node)] = hold->uid;
    if (!hold) context.say(R"(Node "{}" has no hold from "node hold")", node);
    // Another person's or tool's hold is theirs to end.
    for (const auto& other : all) {
      if (other.node != node || other.name == node) continue;
      context.warn(fmt::format(
          R"(NodeHold "{0}" also asks for node "{1}", for "{2}"; to end that, run: kubectl delete nodehold {0})",
          other.name, node, other.reason));
    }
  }
  if (held.empty() || !TRY(is_agreed(context, "release", held))) return {};
  for (const auto& [node, uid] : uids) {
    TRY(about(fmt::format(R"(cannot release node "{}")", node),
              cluster->call(kube::remove(engine::resource_of<holds::NodeHold>.path("", node), uid))));
    context.say(R"(Released node "{}". The operator uncordons it once no other work needs it.)", node);
  }
  return {};
}

}  // namespace refit::cli
