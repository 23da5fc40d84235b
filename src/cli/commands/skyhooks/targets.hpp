#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "engine/kind.hpp"
#include "kinds/packages/api/skyhook.hpp"
#include "model/node.hpp"

// Finds what a command's arguments name.
namespace refit::cli {

inline constexpr std::string_view no_nodes_matched = "No nodes matched the specified patterns";

// The NodeWright of that name, or else the Skyhook.
[[nodiscard]] Result<packages::Skyhook> read_skyhook(Context& context, std::string_view name);
[[nodiscard]] Result<const packages::Package*> package_in(const packages::Skyhook& skyhook,
                                                          std::string_view name);

// Sorted by name. A pattern is a node's name, or else an RE2 expression for whole names. No patterns select
// every node.
[[nodiscard]] Result<std::vector<model::Node>> read_nodes(Context& context,
                                                          const std::vector<std::string>& patterns = {},
                                                          std::string label_selector = {});

// Likewise, of nodes that are sorted by name.
[[nodiscard]] Result<> keep_matching(std::vector<model::Node>& nodes,
                                     const std::vector<std::string>& patterns);
// By the arguments, --selector and --all. It is an error to choose none.
[[nodiscard]] Result<std::vector<model::Node>> chosen_nodes(Context& context);

// What to say of a --selector that matches no node.
[[nodiscard]] std::string selects_nothing(std::string_view selector);

// One of `allowed`, by name.
[[nodiscard]] Result<model::Stage> parse_stage(std::string_view text, std::span<const model::Stage> allowed);

}  // namespace refit::cli
