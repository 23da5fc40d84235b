#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/log.hpp"
#include "http/server.hpp"
#include "kube/kubeconfig.hpp"
#include "model/settings.hpp"

namespace refit::op {

// What the chart's hooks run in place of the operator.
enum class CleanUp : std::uint8_t { None, Standbys, Everything };

struct Options {
  model::Settings settings;
  kube::ConnectionFlags connection;

  Address metrics_address;
  bool metrics_secure = false;
  Address probe_address;

  bool leader_election = false;
  std::string release_name;

  bool webhooks = false;
  Address webhook_address;
  std::string webhook_secret;
  std::string webhook_service;
  std::string deployment_name;

  CleanUp clean_up = CleanUp::None;
  Duration clean_up_timeout{};
  std::string standby_role;

  log::Level log_level = log::Level::Debug;
  log::Encoder log_encoder = log::Encoder::Json;
  log::TimeFormat log_time_format = log::TimeFormat::Rfc3339;
};

// Like std::getenv.
using Environment = std::function<const char*(const char* name)>;

// Each setting comes from its flag, or else its variable, or else its default. The error has a line for every
// setting that is wrong.
[[nodiscard]] Result<Options> read_options(std::span<const std::string_view> arguments,
                                           const Environment& environment);

[[nodiscard]] std::string usage();

}  // namespace refit::op
