#include "model/resources.hpp"

#include <algorithm>

namespace refit::model {
namespace {

Amount amount_of(JsonView quantity) { return parse_quantity(quantity.scalar()).value_or(Quantity{}).nanos; }

Resources requests_of(JsonView container) { return Resources::from_json(container["resources"]["requests"]); }

void raise_to(Resources& resources, const Resources& least) {
  resources.cpu = std::max(resources.cpu, least.cpu);
  resources.memory = std::max(resources.memory, least.memory);
  for (const auto& [name, amount] : least.others) resources[name] = std::max(resources.of(name), amount);
}

}  // namespace

Resources Resources::from_json(JsonView list) {
  Resources resources;
  for (const auto& member : list.object()) resources[member.key()] = amount_of(member.value());
  return resources;
}

Resources Resources::requested_by(JsonView pod_spec) {
  Resources total;
  Resources peak_of_init;
  for (const JsonView container : pod_spec["initContainers"].array()) {
    auto step = requests_of(container);
    step.add(total);  // The sidecars that were started before it.
    raise_to(peak_of_init, step);
    if (container["restartPolicy"].text() == "Always") total = std::move(step);
  }
  for (const JsonView container : pod_spec["containers"].array()) total.add(requests_of(container));
  raise_to(total, peak_of_init);
  for (const auto& member : pod_spec["resources"]["requests"].object()) {
    total[member.key()] = amount_of(member.value());
  }
  total.add(from_json(pod_spec["overhead"]));
  total.pods = one_unit;
  return total;
}

Amount Resources::of(std::string_view name) const {
  if (name == "cpu") return cpu;
  if (name == "memory") return memory;
  if (name == "pods") return pods;
  const auto found = std::ranges::find_if(others, [&](const auto& each) { return each.first == name; });
  return found == others.end() ? 0 : found->second;
}

std::int64_t Resources::gpus() const {
  constexpr Amount most = 1'000'000;  // A tenant chooses the number, and sums must not overflow.
  Amount sum = 0;
  for (const auto& [name, amount] : others) sum += name.ends_with("/gpu") ? amount / one_unit : 0;
  return static_cast<std::int64_t>(std::min(sum, most));
}

Amount& Resources::operator[](std::string_view name) {
  if (name == "cpu") return cpu;
  if (name == "memory") return memory;
  if (name == "pods") return pods;
  const auto place = std::ranges::find_if(others, [&](const auto& each) { return each.first >= name; });
  return (place != others.end() && place->first == name ? place : others.emplace(place, name, 0))->second;
}

void Resources::add(const Resources& other, int times) {
  cpu += other.cpu * times;
  memory += other.memory * times;
  pods += other.pods * times;
  for (const auto& [name, amount] : other.others) (*this)[name] += amount * times;
}

}  // namespace refit::model
