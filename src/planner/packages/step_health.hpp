#pragma once

#include <optional>
#include <string>

#include "model/enums.hpp"
#include "model/node.hpp"
#include "model/pod.hpp"

namespace refit::packages {

// How long a pod may be unable to start before its work has failed.
inline constexpr Duration start_patience = 120s;

enum class Fault : std::uint8_t { StepFailed, ImagePullFailed, PodCannotStart };

struct Trouble {
  Fault fault;
  std::string text;
  std::int64_t restarts = 0;
};

// What is wrong with a step pod, if anything. Being killed by the reboot that it asked for is not.
[[nodiscard]] std::optional<Trouble> trouble_of(const model::Pod& pod, const model::Node& node);

// For a pod that only pulls images, where what its containers then do is of no account.
[[nodiscard]] std::optional<Trouble> pull_trouble_of(const model::Step& step);
[[nodiscard]] bool has_its_image(const model::StepContainer& container);

// Whether the pod is doing work on the host, or is about to.
[[nodiscard]] bool is_working(const model::Pod& pod, const model::Node& node);

}  // namespace refit::packages

template <>
inline constexpr auto refit::model::spellings<refit::packages::Fault> =
    refit::model::spelled("StepFailed", "ImagePullFailed", "PodCannotStart");
