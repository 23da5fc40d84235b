#include "kinds/packages/api/deployment_policy.hpp"

#include <algorithm>

#include "model/names.hpp"

namespace refit::packages {
namespace {

Result<model::Budget> checked_budget(JsonView value) {
  const auto budget = model::Budget::from_json(value);
  if (budget.percent && budget.count) return invalid("percent and count are mutually exclusive");
  if (!budget.percent && !budget.count) return invalid("exactly one of percent or count must be set");
  return budget;
}

Result<Strategy> checked_strategy(JsonView value) {
  std::vector<Strategy> given;
  for (const auto growth : model::all_of_enum<Growth>()) {
    const auto fields = value[model::name_of(growth)];
    if (!fields) continue;
    const Strategy usual;
    given.push_back({growth, fields["initialBatch"].integer(usual.initial_batch),
                     fields["batchThreshold"].integer(usual.batch_threshold),
                     fields["failureThreshold"].optional_integer(),
                     fields["safetyLimit"].integer(usual.safety_limit), fields["delta"].integer(usual.delta),
                     fields["growthFactor"].integer(usual.growth_factor)});
  }
  if (given.size() != 1) return invalid("exactly one of fixed, linear, or exponential must be set");
  if (given.front().growth_factor < 2) return invalid("growthFactor must be at least 2");
  return given.front();
}

Result<Compartment> checked_compartment(JsonView value, const std::vector<Compartment>& earlier) {
  Compartment compartment{value["name"].string()};
  const auto subject = fmt::format("compartment \"{}\"", compartment.name);
  if (compartment.name == model::default_compartment)
    return invalid("compartment name \"{}\" is reserved", compartment.name);
  if (std::ranges::count(earlier, compartment.name, &Compartment::name) > 0) {
    return invalid("compartment name \"{}\" is not unique", compartment.name);
  }
  compartment.budget = TRY(about(subject + " budget", checked_budget(value["budget"])));
  if (value["strategy"])
    compartment.strategy = TRY(about(subject + " strategy", checked_strategy(value["strategy"])));
  compartment.selector =
      TRY(about(subject + " has invalid selector", model::Selector::from_json(value["selector"])));
  if (const auto twin = std::ranges::find(earlier, compartment.selector, &Compartment::selector);
      twin != earlier.end()) {
    return invalid("{} has identical selector to compartment \"{}\"", subject, twin->name);
  }
  return compartment;
}

Result<std::vector<Compartment>> checked_compartments(JsonView spec) {
  Compartment rest{std::string(model::default_compartment)};
  rest.budget = TRY(about("default budget", checked_budget(spec["default"]["budget"])));
  rest.strategy = TRY(about("default strategy", checked_strategy(spec["default"]["strategy"])));
  std::vector<Compartment> all;
  for (const auto value : spec["compartments"].items()) all.push_back(TRY(checked_compartment(value, all)));
  all.push_back(std::move(rest));
  return all;
}

void fill_strategy_defaults(json::value& owner) {
  const Strategy usual;
  for (const auto growth : model::all_of_enum<Growth>()) {
    if (!JsonView(owner)["strategy"][model::name_of(growth)]) continue;
    auto& fields = object_at(owner.as_object(), {"strategy", model::name_of(growth)});
    fields.emplace("initialBatch", usual.initial_batch);
    fields.emplace("batchThreshold", usual.batch_threshold);
    fields.emplace("safetyLimit", usual.safety_limit);
    if (growth == Growth::Linear) fields.emplace("delta", usual.delta);
    if (growth == Growth::Exponential) fields.emplace("growthFactor", usual.growth_factor);
  }
}

}  // namespace

DeploymentPolicy DeploymentPolicy::from_json(JsonView object) {
  DeploymentPolicy policy{model::Meta::from_json(object)};
  policy.reset_batch_state_on_completion = object["spec"]["resetBatchStateOnCompletion"].boolean(true);
  if (auto checked = checked_compartments(object["spec"])) {
    policy.compartments = std::move(*checked);
  } else {
    policy.problem = checked.error().message;
  }
  return policy;
}

json::object normal_policy_spec(JsonView spec) {
  json::object normal = spec.object();
  if (spec["default"]) fill_strategy_defaults(normal["default"]);
  if (!spec["compartments"].array().empty()) {
    for (auto& compartment : normal["compartments"].as_array()) fill_strategy_defaults(compartment);
  }
  return normal;
}

}  // namespace refit::packages
