// The policies' release.commands, which a disturbed node must pass before it is given back.

#include "engine/manager.hpp"
#include "model/sparse.hpp"
#include "planner/steps/command_list.hpp"

namespace refit::release {
namespace {

using Commands = std::vector<host::Command>;
using model::WaitReason;

constexpr std::string_view pod_kind = "Release";
constexpr int record_version = 1;

// One that cannot be read is no loss: the commands run again.
struct Record {
  steps::CommandProgress progress;
  std::string note;  // What runs, or how it has failed.
  bool has_failed = false;

  [[nodiscard]] static std::optional<Record> of(const model::Node& node, const Commands& commands) {
    const auto document =
        parse_json(model::value_of(node.annotations, model::own::release_commands)).value_or(nullptr);
    const JsonView value(document);
    Record record{steps::CommandProgress::from_json(value), value["note"].string(),
                  value["failed"].boolean()};
    if (value["version"].integer() != record_version || !record.progress.is_of(commands)) return std::nullopt;
    return record;
  }

  void store(model::Node& node) const {
    auto value = progress.to_json();
    value["version"] = record_version;
    model::put(value, "note", json::string(note));
    model::put(value, "failed", has_failed);
    node.annotations[std::string(model::own::release_commands)] = to_text(value);
  }
};

Commands commands_of(const gate::Policies& policies) {
  Commands all;
  for (const auto* policy : policies) std::ranges::copy(policy->release_commands, std::back_inserter(all));
  return all;
}

class ReleaseCommands final : public engine::NodeWork {
 public:
  explicit ReleaseCommands(const engine::NodeContext& context)
      : pass_(context.pass), gate_(context.gate), runner_(context.runner) {
    if (record_ && record_->has_failed && pass_.take_verdict(model::Verdict::Retry)) record_.reset();
    if (record_ && !record_->has_failed) {
      if (const auto ending = list().observe()) {
        record_->note = ending->failure;
        record_->has_failed = !ending->failure.empty();
      }
    }
    store();
  }

  void advance() override {
    const auto* hold = gate_.hold();
    if (hold == nullptr || hold->in<model::Releasing>() == nullptr) {
      record_.reset();
    } else if (hold->waits_for(WaitReason::ReleaseCommands) && !commands_.empty()) {
      go_on();
    }
    store();
    const bool has_pod = record_ && !record_->has_failed;
    steps::retire_commands(runner_, pod_kind, {has_pod ? &record_->progress : nullptr, has_pod ? 1U : 0U});
  }

 private:
  steps::CommandList& list() {
    if (!list_)
      list_.emplace(pass_, runner_, model::HolderId{std::string(pod_kind), "check", pass_.stored.uid},
                    commands_, record_->progress);
    return *list_;
  }

  void go_on() {
    if (!record_) record_ = Record{steps::CommandProgress::begin(pass_.stored, commands_)};
    if (record_->has_failed || record_->progress.command > std::ssize(commands_)) return;
    const auto unfit = gate::unfit_for_commands(pass_.cluster, pass_.stored);
    if (!unfit) list().advance();
    const auto& trouble = unfit ? unfit->cause : pass_.memory.write_error;
    // Only the operator hears of a refusal, so one that only watches leaves its words alone.
    if (!pass_.memory.only_watches || record_->note.empty())
      record_->note = list().describe() + (trouble.empty() ? "" : ": " + trouble);
  }

  void store() {
    if (record_) return record_->store(pass_.node);
    pass_.node.annotations.erase(std::string(model::own::release_commands));
  }

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  Commands commands_ = commands_of(gate_.policies());
  std::optional<Record> record_ = Record::of(pass_.stored, commands_);
  std::optional<steps::CommandList> list_;
};

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager) : ledger_(manager.gate.ledger) {}

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    const auto is_own = [](const steps::Step& step) {
      return step.command && step.command->owner_kind == pod_kind;
    };
    const bool has_business = (context.gate.open() && !commands_of(context.gate.policies()).empty()) ||
                              context.pass.stored.annotations.contains(model::own::release_commands) ||
                              std::ranges::any_of(context.runner.all(), is_own);
    return has_business ? std::make_unique<ReleaseCommands>(context) : nullptr;
  }

  [[nodiscard]] std::optional<model::Wait> release_wait(const planner::NodePass& pass) const override {
    const auto commands = commands_of(ledger_.policies_of(pass.stored.name));
    if (commands.empty()) return std::nullopt;
    const auto record = Record::of(pass.node, commands).value_or(Record{});
    if (record.progress.command > std::ssize(commands)) return std::nullopt;
    return model::Wait{record.has_failed ? WaitReason::ReleaseCommandFailed : WaitReason::ReleaseCommands,
                       record.note.empty() ? "the release commands are starting" : "release " + record.note};
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& /*key*/,
                                              const gate::ReconcileInput&) override {
    return std::nullopt;
  }

 private:
  const gate::Ledger& ledger_;
};

}  // namespace

engine::Kind kind() { return {engine::make<Controller>, {}, {}}; }

}  // namespace refit::release
