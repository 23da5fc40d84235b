#include "cli/forecast/recorder.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "cli/forecast/kinds.hpp"
#include "engine/manager.hpp"

namespace refit::cli {
namespace {

// Past this, the same thing on the same node is taken for a loop.
constexpr int most_repeats = 8;

bool has_work_in_progress(const sim::Object& node) {
  static const std::string older = model::skyhook_api.node_status("");
  static const std::string newer = model::nodewright_api.node_status("");
  return std::ranges::any_of(node.metadata()["labels"].object(), [](const auto& label) {
    return JsonView(label.value()).text() == model::name_of(model::Status::InProgress) &&
           (label.key().starts_with(older) || label.key().starts_with(newer));
  });
}

void number_waves(std::vector<NodeVisit>& visits) {
  std::multimap<Instant, std::size_t> ends;
  std::size_t last_ended = 0;
  for (NodeVisit& visit : visits) {
    for (; !ends.empty() && ends.begin()->first <= visit.start; ends.erase(ends.begin())) {
      last_ended = std::max(last_ended, ends.begin()->second);
    }
    visit.wave = last_ended + 1;
    if (visit.end) ends.emplace(*visit.end, visit.wave);
  }
}

}  // namespace

Recorder::Recorder(sim::World& world, std::string_view operator_client,
                   const std::optional<engine::Engine>& engine)
    : world_(world),
      operator_client_(operator_client),
      engine_(engine),
      start_(world.now()),
      last_progress_(start_) {
  for (const sim::Object& node : world.list(kube::nodes)) on_node(node);
  for (const sim::Object& each : world.list(kube::attachments)) on_attachment(each, true);
  sim::Store& store = world.api().store();
  subscriptions_ = {
      store.observe(kube::attachments,
                    [this](const sim::Change& change) {
                      on_attachment(change.object(), static_cast<bool>(change.after));
                    }),
      store.observe(kube::nodes, [this](const sim::Change& change) { on_node(change.object()); }),
      store.observe(kube::pods, [this](const sim::Change& change) { on_pod(change); })};
}

void Recorder::progress(std::string_view node) {
  if (!given_up_.contains(node)) last_progress_ = world_.now();
}

bool Recorder::is_new_work(std::string_view node, const std::string& what) {
  const std::string name(node);
  if (++work_done_[name][what] > most_repeats) return false;
  given_up_.erase(name);
  preparations_.erase(name);
  progress(node);
  return true;
}

void Recorder::note_preparation(std::string_view node, const std::string& what) {
  if (++preparations_[std::string(node)][what] <= most_repeats) progress(node);
}

Recorder::OpenVisit& Recorder::open(const sim::Object& node) {
  const auto [visit, is_new] = open_.try_emplace(node.key(), visits_.size(), world_.reboots(node.name()));
  if (is_new) {
    visits_.push_back({node.key(), std::string(zone_of(node.labels())), world_.now()});
    note_preparation(node.name(), "start");
    if (const auto* line = engine_ ? &engine_->manager().gate.ledger.line : nullptr;
        line != nullptr && line->find(node.name()) != nullptr) {
      visits_.back().burden = line->burden(node.name());
      visits_.back().order = line->describe(node.name());
    }
  }
  return visit->second;
}

void Recorder::count_reboots(const OpenVisit& open) {
  NodeVisit& visit = visits_[open.index];
  visit.reboots = world_.reboots(visit.node) - open.reboots_before;
}

void Recorder::on_node(const sim::Object& node) {
  const std::string& name = node.key();
  const std::string record = node.annotation(model::own::hold);
  const auto hold =
      record.empty() ? std::nullopt : model::Hold::readable({{std::string(model::own::hold), record}});
  const bool held = hold && hold->takes_share();
  if (held) {
    held_.insert(name);
    most_held_ = std::max(most_held_, held_.size());
  } else {
    held_.erase(name);
  }
  if (held || has_work_in_progress(node)) {
    const std::size_t index = open(node).index;
    visits_[index].held |= held;
  } else if (const auto ended = open_.extract(name)) {
    count_reboots(ended.mapped());
    visits_[ended.mapped().index].end = world_.now();
    note_preparation(name, "end");
    if (hold) given_up_.insert(name);
  }
}

void Recorder::on_pod(const sim::Change& change) {
  const sim::Object& pod = change.object();
  if (pod.labels().contains(model::own::operation) || pod.labels().contains(model::own::command_for))
    return on_command(change);
  if (pod.labels().contains(model::own::pull) || pod.labels().contains(model::own::probe)) return;
  if (model::api_with(pod.labels(), &model::Api::owner_name) != nullptr) return on_stages(change);
  if (change.before.has_same("metadata", change.after) && change.before.has_same("spec", change.after))
    return;
  if (pod.controller()["kind"].text() == "DaemonSet" && is_held_for_rollout(world_.node(pod.node_name())))
    return on_daemon_pod(change);
  if (PodMove* move = change.before.node_name().empty() ? move_that_made(pod) : nullptr)
    move->to = pod.node_name();
  if (change.writer == operator_client_ && !change.before.terminating() &&
      (!change.after || pod.terminating())) {
    on_eviction(pod);
  }
}

void Recorder::on_stages(const sim::Change& change) {
  if (change.before.has_same("status", change.after)) return;
  const auto decode = [](const sim::Object& pod) {
    const auto has_ended = [](JsonView container) {
      return static_cast<bool>(container["state"]["terminated"]);
    };
    const bool has_run = std::ranges::any_of(pod["status"]["containerStatuses"].array(), has_ended) ||
                         std::ranges::any_of(pod["status"]["initContainerStatuses"].array(), has_ended);
    return has_run ? model::PackagePod::of(pod.metadata(), pod["spec"], pod["status"]) : std::nullopt;
  };
  const auto step = decode(change.after);
  const sim::Object node = world_.node(change.after.node_name());
  if (!step || !node) return;
  const auto before = decode(change.before);
  for (std::size_t place = 0; place < step->stages().size(); ++place) {
    const auto& stage = step->stages()[place];
    if (!stage.label || stage.validates() || !stage.succeeded() ||
        (before && before->stages()[place].succeeded()))
      continue;
    const std::size_t index = open(node).index;
    const auto& label = *stage.label;
    if (is_new_work(node.name(), fmt::format("{} {} {} {}", label.skyhook, label.package, label.version,
                                             model::name_of(label.stage))))
      visits_[index].steps.push_back(label);
  }
}

void Recorder::on_command(const sim::Change& change) {
  const sim::Object& pod = change.object();
  const sim::Object node = world_.node(pod.node_name());
  const auto commands = model::CommandPod::from_json(pod.view());
  if (!node || !commands) return;
  const auto before = model::CommandPod::from_json(change.before.view());
  for (const auto* run : commands->reached()) {
    const auto* earlier = before ? before->find(run->command, run->attempt) : nullptr;
    if (!run->succeeded() || (earlier != nullptr && earlier->succeeded())) continue;
    const std::size_t index = open(node).index;
    if (is_new_work(node.name(), fmt::format("{} {}", run->task_uid, run->command))) {
      const bool of_operation = run->owner_kind.empty();
      visits_[index].commands.push_back(
          {of_operation ? std::string(pod.label(model::own::operation)) : run->owner_kind,
           std::string(pod.label(of_operation ? model::own::task_group : model::own::command_for)),
           run->action});
    }
    on_node(node);  // Without a hold, the visit ends with the command.
  }
}

void Recorder::on_daemon_pod(const sim::Change& change) {
  if (change.before) return;
  const sim::Object& pod = change.after;
  const std::size_t index = open(world_.node(pod.node_name())).index;
  const std::string set = sim::object_key(pod.ns(), pod.controller()["name"].text());
  if (is_new_work(pod.node_name(), set)) visits_[index].restarts.push_back(set);
}

void Recorder::on_eviction(const sim::Object& pod) {
  const std::size_t index = open(world_.node(pod.node_name())).index;
  const PodMove* earlier = move_that_made(pod);
  PodMove move{earlier != nullptr ? earlier->pod : pod.key(), static_cast<bool>(pod.controller())};
  note_preparation(pod.node_name(), move.pod);
  if (engine_)
    restarts_.note_eviction(engine_->manager().cluster, engine_->manager().gate.ledger, pod.key(), move.pod,
                            world_.now());
  move.standbys = standby_nodes_of(pod);
  moves_[std::string(pod.uid())] = {index, visits_[index].moves.size()};
  visits_[index].moves.push_back(std::move(move));
}

planner::Names Recorder::standby_nodes_of(const sim::Object& pod) const {
  planner::Names nodes;
  for (const JsonView volume : pod["spec"]["volumes"].array()) {
    const auto name = volume["persistentVolumeClaim"]["claimName"].text();
    const auto found = own_attachments_.find(sim::object_key(pod.ns(), name));
    if (found != own_attachments_.end()) nodes.insert(found->second.begin(), found->second.end());
  }
  nodes.erase(std::string(pod.node_name()));
  return nodes;
}

void Recorder::on_attachment(const sim::Object& object, bool exists) {
  const auto attachment = model::Attachment::from_json(object.view());
  if (attachment.is_own())
    set_membership(own_attachments_[attachment.claim], attachment.node,
                   exists && attachment.attached && !attachment.deleted);
}

PodMove* Recorder::move_that_made(const sim::Object& pod) {
  const auto found = moves_.find(pod.annotation(sim::predecessor_annotation));
  return found == moves_.end() ? nullptr : &visits_[found->second.visit].moves[found->second.move];
}

void Recorder::note_no_room(const sim::Object& pod, const std::function<std::string()>& why) {
  if (PodMove* move = move_that_made(pod); move != nullptr && move->no_room.empty()) move->no_room = why();
}

void Recorder::finish(Forecast& forecast) {
  subscriptions_.clear();
  for (const auto& item : open_) count_reboots(item.second);
  // A hold in which nothing was done is news only if it is new, and stays.
  std::erase_if(visits_, [&](const NodeVisit& visit) {
    return visit.steps.empty() && visit.commands.empty() && visit.restarts.empty() && visit.moves.empty() &&
           (visit.end || !visit.held || visit.start == start_);
  });
  number_waves(visits_);
  forecast.visits = std::move(visits_);
  forecast.restarts = std::move(restarts_.all);
  forecast.most_held = most_held_;
}

}  // namespace refit::cli
