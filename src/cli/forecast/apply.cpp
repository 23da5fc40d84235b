#include "cli/forecast/apply.hpp"

#include <algorithm>

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "cli/forecast/bounds.hpp"
#include "cli/forecast/kinds.hpp"
#include "engine/manager.hpp"
#include "kinds/all/kinds.hpp"
#include "sim/admission.hpp"
#include "sim/schema.hpp"

namespace refit::cli {
namespace {

// The server leaves out what is empty or false, and writes quantities in its own way.
bool is_contained(JsonView part, JsonView whole, bool is_quantity = false) {
  if (part.value().is_object()) {
    return std::ranges::all_of(part.members(), [&](const auto& member) {
      const bool of_quantities = is_quantity || member.first == "resources" || member.first == "sizeLimit";
      return is_contained(member.second, whole[member.first], of_quantities);
    });
  }
  if (part.value().is_array()) {
    return std::ranges::equal(part.array(), whole.array(),
                              [](JsonView own, JsonView other) { return is_contained(own, other); });
  }
  if (!part) return true;
  if (!whole) return !part.boolean() && part.integer() == 0 && part.text().empty();
  const auto amount = parse_quantity(part.scalar());
  if (!is_quantity || !amount) return part.value() == whole.value();
  return amount->nanos == parse_quantity(whole.scalar()).value_or(Quantity{}).nanos;
}

// Whether applying a DaemonSet's manifest would change its pod template. The stored one has the server's
// defaults, which the manifest lacks. `last_applied` is absent if kubectl has recorded none.
bool changes_template(JsonView manifest, JsonView last_applied, const sim::Object& stored) {
  const JsonView wanted = manifest["spec"]["template"];
  return !is_contained(wanted, stored["spec"]["template"]) ||
         !is_contained(last_applied["spec"]["template"], wanted);
}

using Warnings = std::vector<std::string>;

constexpr std::string_view last_applied_annotation = "kubectl.kubernetes.io/last-applied-configuration";

// A manifest may have been saved from a cluster, with all that the server keeps for itself.
json::object wanted_part(JsonView manifest, const sim::Kind& kind) {
  json::object wanted{{"apiVersion", kind.api_version()}, {"kind", kind.name}};
  json::object& metadata = object_at(wanted, {"metadata"});
  for (const char* member : {"name", "labels", "annotations"}) {
    if (manifest["metadata"][member]) metadata[member] = manifest["metadata"][member].value();
  }
  const auto ns = manifest["metadata"]["namespace"].text();
  if (kind.namespaced) metadata["namespace"] = ns.empty() ? "default" : ns;
  wanted["spec"] = manifest["spec"].object();
  return wanted;
}

// Removes what the last manifest had and this one lacks. Where kubectl recorded none, as under Helm or
// server-side apply, the manifest is taken to own the whole spec.
json::value merged_over(const sim::Object& stored, const sim::Kind& kind, const json::object& wanted) {
  json::value merged = stored.view().value();
  if (stored) {
    const auto recorded = parse_json(stored.annotation(last_applied_annotation));
    const json::object last =
        recorded ? wanted_part(*recorded, kind) : json::object{{"spec", stored["spec"].value()}};
    apply_merge_patch(merged, make_merge_patch(last, wanted));
  }
  // For a new object too, so that a null means there what it does in a patch: no such member.
  apply_merge_patch(merged, wanted);
  return merged;
}

Result<> settle_template(JsonView manifest, const sim::Object& stored, json::object& object) {
  if (manifest["spec"]["template"]["spec"]["containers"].array().empty())
    return invalid("spec.template.spec.containers is required; give the whole DaemonSet");
  const auto recorded = parse_json(stored.annotation(last_applied_annotation)).value_or(nullptr);
  if (changes_template(manifest, recorded, stored)) {
    object_at(object, {"metadata", "annotations"})[sim::chosen_annotation] = "true";
  } else {
    object_at(object, {"spec"})["template"] = stored["spec"]["template"].value();
  }
  return {};
}

// There is no schema of it at hand, and a misspelt limit would read as none.
Result<> check_budget_fields(JsonView manifest) {
  constexpr std::array<std::string_view, 4> fields{"selector", "minAvailable", "maxUnavailable",
                                                   "unhealthyPodEvictionPolicy"};
  for (const auto& [field, value] : manifest["spec"].members()) {
    if (std::ranges::count(fields, field) == 0)
      return invalid("spec.{} is not a field; use {}", shorten(field, 60), join(fields, ", "));
  }
  return {};
}

Result<Warnings> admit(const sim::World& world, const engine::Manager& manager, const sim::Kind& kind,
                       const sim::Object& stored, json::value& object) {
  sim::normalise(kind, object.get_object());
  if (model::api_of_kind(kind.name) != nullptr) return admit_skyhook(world, stored, object);
  const auto& caches = manager.informers.caches();
  const auto cache =
      std::ranges::find_if(caches, [&](const auto& each) { return kind.is(each->query().resource); });
  const auto problem = cache == caches.end() ? "" : (*cache)->problem_of(object);
  if (!problem.empty()) return invalid("{}", problem);
  return {};
}

Result<Warnings> apply_manifest(sim::World& world, const engine::Manager& manager, JsonView manifest) {
  const auto api_version = manifest["apiVersion"].text();
  const sim::Kind* kind = world.api().store().find_kind(api_version, manifest["kind"].text());
  const auto group = api_version.substr(0, api_version.find('/'));
  if (kind == nullptr &&
      (group == model::own::group || std::ranges::count(model::apis, group, &model::Api::group) > 0)) {
    return invalid("{} has no such kind; check kind and apiVersion", api_version);
  }
  if (kind == nullptr ||
      (!kind->custom && !kind->is(kube::disruption_budgets) && !kind->is(kube::daemon_sets))) {
    return Warnings{"left out, as a plan applies only Refit's kinds, DaemonSets and PodDisruptionBudgets"};
  }
  if (kind->custom) TRY(sim::check_against_schema(manifest, kind->schema));
  if (kind->is(kube::disruption_budgets)) TRY(check_budget_fields(manifest));

  const json::object wanted = wanted_part(manifest, *kind);
  const sim::Object stored = world.get(kind->resource(), sim::Object(wanted).key());
  json::value object = merged_over(stored, *kind, wanted);
  if (kind->custom)
    TRY(check_bounds(JsonView(object)["spec"], JsonView(kind->schema)["properties"]["spec"], "spec"));
  if (kind->is(kube::daemon_sets)) TRY(settle_template(manifest, stored, object.get_object()));
  Warnings warnings = TRY(admit(world, manager, *kind, stored, object));
  const auto written = stored ? world.api().update(*kind, object.get_object(), sim::Part::Main, "kubectl")
                              : world.api().create(*kind, object.get_object(), "kubectl");
  if (!written) return invalid("{}", written.error().message);
  return warnings;
}

}  // namespace

Result<Warnings> apply_manifests(sim::World& world, std::vector<Manifest> manifests) {
  // A Skyhook is refused until its policy is there.
  std::ranges::stable_partition(manifests, [](const Manifest& each) {
    return JsonView(each.object)["kind"].text() == "DeploymentPolicy";
  });
  // It is never started: it only knows how each kind is read.
  const engine::Manager manager(world.connect("kubectl"), world.clock(), {.standby_volumes = true},
                                kinds::all());
  Warnings warnings;
  for (const Manifest& manifest : manifests) {
    const JsonView object(manifest.object);
    const auto subject = fmt::format(R"({}: {} "{}")", manifest.source, object["kind"].text(),
                                     object["metadata"]["name"].text());
    for (const std::string& warning : TRY(about(subject, apply_manifest(world, manager, object)))) {
      warnings.push_back(fmt::format("{}: {}", subject, warning));
    }
  }
  return warnings;
}

}  // namespace refit::cli
