#include "planner/core/layout.hpp"

namespace refit::planner {
namespace {

// Any pod can name any number of labels, and each that is kept costs memory, and time when a node changes.
constexpr std::size_t most_labels_kept = 32;

std::optional<std::string_view> label_of(const model::Node& node, std::string_view label) {
  const auto found = node.labels.find(label);
  return found == node.labels.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

}  // namespace

Layout::Layout(const Store<model::Node>& nodes, const PodIndex& pod_index) {
  sites_.reserve(nodes.size());
  indexes_.reserve(nodes.size());
  for (const auto& [name, node] : nodes) {
    indexes_.emplace(name, sites_.size());
    sites_.push_back({node.get(), &pod_index.load_on(name), sites_.size(), node->ready()});
  }
}

std::optional<std::size_t> Layout::index_of(std::string_view node) const {
  const auto found = indexes_.find(node);
  return found == indexes_.end() ? std::nullopt : std::optional(found->second);
}

const Domains& Layout::domains(std::string_view label) const {
  if (const auto known = domains_.find(label); known != domains_.end()) return known->second;
  auto& made = domains_[std::string(label)];
  made.by_site.reserve(sites_.size());
  for (const auto& site : sites_) {
    const auto value = site.node->labels.find(label);
    made.by_site.push_back(value == site.node->labels.end()
                               ? Domains::none
                               : made.numbers.try_emplace(value->second, made.numbers.size()).first->second);
  }
  return made;
}

void Layout::replace(const model::Node& before, const model::Node& after) {
  auto& site = sites_[indexes_.at(after.name)];
  site.node = &after;
  site.ready = after.ready();
  if (domains_.size() > most_labels_kept) domains_.clear();
  std::erase_if(domains_, [&](const auto& kept) {
    return label_of(before, kept.first) != label_of(after, kept.first);
  });
}

void Layout::set_load(std::string_view node, const Load& load) {
  if (const auto index = index_of(node)) sites_[*index].load = &load;
}

}  // namespace refit::planner
