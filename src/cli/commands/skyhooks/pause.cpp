// pause, resume, disable and enable: each sets or removes one annotation.

#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/unmatched.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view first_release_that_pauses = "v0.8.0";

Result<> set_switch(Context& context, std::string (model::Api::*annotation)() const, bool on) {
  const std::string_view verb = context.given().command->path;
  const packages::Skyhook skyhook = TRY(read_skyhook(context, context.argument(0)));
  const auto subject = fmt::format(R"({} "{}")", skyhook.api->kind, skyhook.name);
  const std::string_view release = model::value_of(skyhook.annotations, skyhook.api->release());
  if (version_less(release, first_release_that_pauses)) {
    return invalid(R"(cannot {} {}: it is marked as run by operator {}, and this needs {} or later)", verb,
                   subject, release, first_release_that_pauses);
  }

  warn_unless_a_node_matches(context, skyhook.api->kind, skyhook.name, skyhook.spec.node_selector);
  if (context.dry_run()) context.say(R"([dry-run] Would {} {})", verb, subject);
  const Result<bool> agreed = context.go_ahead(fmt::format(R"(This will {} {}.)", verb, subject));
  if (!agreed && !on) {
    // Scripts written for upstream's plugin call these two with no input, and expect success.
    context.warn(agreed.error().message);
    return {};
  }
  if (!TRY(agreed)) return {};

  json::object patch;
  object_at(patch, {"metadata", "annotations"})[(skyhook.api->*annotation)()] =
      on ? json::value("true") : json::value();
  Cluster* cluster = TRY(context.cluster());
  TRY(about(
      fmt::format(R"(cannot {} {})", verb, subject),
      cluster->call(kube::merge_patch(packages::objects_of(*skyhook.api).path("", skyhook.name), patch))));
  context.say(R"({} {}d)", subject, verb);
  return {};
}

Result<> set_pause(Context& context, bool on) {
  const bool all = context.given().has("all");
  if (all != context.given().arguments.empty()) return invalid("name a Skyhook, or else pass --all");
  if (all) return on ? pause_all(context) : resume_all(context);
  return set_switch(context, &model::Api::pause, on);
}

}  // namespace

Result<> run_pause(Context& context) { return set_pause(context, true); }

Result<> run_resume(Context& context) { return set_pause(context, false); }

Result<> run_disable(Context& context) { return set_switch(context, &model::Api::disable, true); }

Result<> run_enable(Context& context) { return set_switch(context, &model::Api::disable, false); }

}  // namespace refit::cli
