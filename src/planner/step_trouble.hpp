#pragma once

#include <optional>
#include <string>

#include "model/enums.hpp"
#include "model/node.hpp"
#include "model/pod.hpp"

namespace refit::planner {

// How long a pod may be unable to start before its work has failed.
inline constexpr Duration start_patience = 120s;
inline constexpr std::int64_t least_signal_exit = 128;

enum class Fault : std::uint8_t { StepFailed, ImagePullFailed, PodCannotStart };

struct Trouble {
  Fault fault;
  std::string text;
  std::int64_t restarts = 0;
};

// A container's last words. The first line says what failed and the last ones why, so it is the middle that
// goes.
[[nodiscard]] std::string abridged(std::string_view message);
// What keeps a container from starting, if anything.
[[nodiscard]] std::optional<Trouble> obstacle_of(const model::StepContainer& container);

// What is wrong with a step pod, if anything. Being killed by the reboot that it asked for is not.
[[nodiscard]] std::optional<Trouble> trouble_of(const model::Pod& pod, const model::Node& node);

// For a pod that only pulls images, where what its containers then do is of no account.
[[nodiscard]] std::optional<Trouble> pull_trouble_of(const model::Step& step);
[[nodiscard]] bool has_its_image(const model::StepContainer& container);

// Whether the pod is doing work on the host, or is about to.
[[nodiscard]] bool is_working(const model::Pod& pod, const model::Node& node);

}  // namespace refit::planner

template <>
inline constexpr auto refit::model::spellings<refit::planner::Fault> =
    refit::model::spelled("StepFailed", "ImagePullFailed", "PodCannotStart");
