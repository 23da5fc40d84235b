#include "cli/commands/skyhooks/node_edit.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "model/names.hpp"

namespace refit::cli {
namespace {

constexpr int max_tries = 8;

class Editor {
 public:
  Editor(Cluster& cluster, const NodeEdit& edit) : cluster_(cluster), edit_(edit) {}

  EditOutcome run(std::vector<model::Node> nodes) {
    for (int tries = 1; !nodes.empty(); ++tries) nodes = read_again(write(nodes, tries < max_tries));
    std::ranges::sort(outcome_.failures);
    return std::move(outcome_);
  }

 private:
  // Gives the names of those to try again.
  std::vector<std::string> write(const std::vector<model::Node>& nodes, bool may_retry) {
    std::vector<std::string> names;
    std::vector<kube::Request> requests;
    for (const model::Node& node : nodes) {
      const auto patch = edit_(node);
      if (!patch) failed(node.name, patch.error());
      if (!patch || patch->empty()) continue;
      names.push_back(node.name);
      requests.push_back(kube::merge_patch(kube::nodes.path("", node.name), *patch));
    }
    std::vector<std::string> conflicted;
    for (std::size_t index = 0; const auto& answer : cluster_.call_all(std::move(requests))) {
      const std::string& name = names[index++];
      if (answer) {
        ++outcome_.changed;
      } else if (may_retry && answer.error().kind == ErrorKind::Conflict) {
        conflicted.push_back(name);
      } else {
        failed(name, answer.error());
      }
    }
    return conflicted;
  }

  std::vector<model::Node> read_again(const std::vector<std::string>& names) {
    std::vector<kube::Request> requests;
    requests.reserve(names.size());
    for (const std::string& name : names) requests.push_back(kube::get(kube::nodes.path("", name)));
    std::vector<model::Node> nodes;
    for (std::size_t index = 0; const auto& answer : cluster_.call_all(std::move(requests))) {
      if (answer) {
        nodes.push_back(model::Node::from_json(*answer));
      } else {
        failed(names[index], answer.error());
      }
      ++index;
    }
    return nodes;
  }

  void failed(std::string_view node, const Error& error) {
    outcome_.failures.push_back(fmt::format("{}: {}", node, error.message));
  }

  Cluster& cluster_;
  const NodeEdit& edit_;
  EditOutcome outcome_;
};

}  // namespace

Result<> EditOutcome::result(std::string_view heading) const {
  if (failures.empty()) return {};
  return invalid("{} node(s) failed\n{}\n  - {}", failures.size(), heading, join(failures, "\n  - "));
}

EditOutcome edit_nodes(Cluster& cluster, std::vector<model::Node> nodes, const NodeEdit& edit) {
  return Editor(cluster, edit).run(std::move(nodes));
}

void require_unchanged(json::object& patch, const model::Node& node) {
  object_at(patch, {"metadata"})["resourceVersion"] = node.resource_version;
}

std::string state_key_on(const model::Node& node, std::string_view skyhook, const model::Api& otherwise) {
  for (const auto* api : model::apis) {
    if (node.annotations.contains(api->node_status(skyhook)) ||
        node.annotations.contains(api->node_state(skyhook)))
      return api->node_state(skyhook);
  }
  return otherwise.node_state(skyhook);
}

NodeEdit edit_of_state(std::string_view skyhook, std::function<void(RawEntries&)> change,
                       const model::Api& otherwise) {
  return [skyhook = std::string(skyhook), &otherwise,
          change = std::move(change)](const model::Node& node) -> Result<json::object> {
    const auto key = state_key_on(node, skyhook, otherwise);
    if (const auto state = packages::node_state_of(node.annotations, key); !state) {
      return invalid("annotation {} is malformed: {}; repair it, or clear it with node reset", key,
                     state.error().message);
    }
    const json::value stored = parse_json(model::value_of(node.annotations, key)).value_or(json::value());
    RawEntries before;
    for (const auto& [name, entry] : JsonView(stored).members()) before.emplace(name, entry.value());
    RawEntries after = before;
    change(after);

    json::object patch;
    if (after == before) return patch;
    json::value& annotation = object_at(patch, {"metadata", "annotations"})[key];
    if (!after.empty()) annotation = to_text(json::object(after.begin(), after.end()));
    require_unchanged(patch, node);
    return patch;
  };
}

}  // namespace refit::cli
