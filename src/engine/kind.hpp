#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kube/resource.hpp"
#include "model/names.hpp"

namespace refit::engine {

class Controller;
class Manager;

struct ObjectKind {
  std::string_view name;
  kube::Resource resource;
};

// What is known of a kind of work before it runs.
struct Kind {
  std::unique_ptr<Controller> (*make)(Manager&);
  std::vector<ObjectKind> work;          // Objects that work on nodes. An uninstall deletes these first,
  std::vector<kube::Resource> policies;  // and those that only govern them last.
};
using Kinds = std::span<const Kind>;

template <typename Object>
inline constexpr kube::Resource resource_of{model::own::group, model::own::version, Object::plural};

}  // namespace refit::engine
