#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "scene.hpp"

namespace refit::simulation {

inline constexpr std::string_view invalid_skyhook = "invalid";

// "Skyhook" here means either kind, unless the other is named beside it.
[[nodiscard]] inline const kube::Resource& resource_of(std::string_view kind) {
  return kind == "NodeWright" ? sim::nodewrights : sim::skyhooks;
}
[[nodiscard]] inline const kube::Resource& resource_of(const Object& skyhook) {
  return resource_of(skyhook["kind"].text());
}

// Makes a seed's Skyhooks, offers the acts that change them, and remembers what it has asked for.
class SkyhookAdmin {
 public:
  explicit SkyhookAdmin(Scene& scene);
  SkyhookAdmin(const SkyhookAdmin&) = delete;  // The scene calls it back.

  // Makes the edit, if there is one, that waits for a step of this version to begin.
  void spring_ambush(const std::string& version);
  void clear_faults();
  void migrate_finished();
  // A rollout that has met its failure limit waits for its admin by design.
  void restart_halted_batches();

  // Those that are not superseded.
  [[nodiscard]] std::map<std::string, Object> live() const;
  [[nodiscard]] std::int64_t reboots_asked(const std::string& skyhook) const;
  [[nodiscard]] std::optional<Version> replaced_at(const std::string& uid) const;
  [[nodiscard]] bool migrated_when_finished(const std::string& skyhook) const {
    return at_rest_.contains(skyhook);
  }
  [[nodiscard]] bool migrates_at_end() const { return migrates_at_end_; }

 private:
  bool take_over(const Object& skyhook);
  json::object some_metadata(std::string_view name);
  std::string create(const std::string& name);
  void offer(std::string act, int weight, std::function<bool(const Object&)> perform);
  void change_package(const Object& skyhook, std::string_view name, json::value edited, bool asks_for_reboot);
  void offer_edit(std::string act, bool asks_for_reboot,
                  std::function<json::object(std::string_view, JsonView)> edit);
  void change_package_later(const std::string& skyhook, const std::string& name, const std::string& version,
                            const json::value& edited);
  void offer_version_changes();
  std::string new_version(int major);
  void offer_additions_and_removals();
  void offer_edits();
  void offer_controls();
  bool annotate(const Object& skyhook, std::string_view key);
  void reset_batches(const Object& skyhook);
  void set_sick_state(const json::value& value);

  Scene& scene_;
  std::multimap<std::string, Scene::Task> ambushes_;  // By the version whose step sets each off.
  std::map<std::string, std::int64_t> requests_;      // Acts that can ask for a reboot, by Skyhook.
  std::set<std::string> at_rest_;                     // Taken over when they had finished.
  std::map<std::string, Version> replaced_;           // When each was deleted beside its heir, by UID.
  bool migrates_at_end_ = false;
  bool makes_groups_ = false;
  int edits_ = 0;
  bool malformed_ = false;
};

}  // namespace refit::simulation
