#pragma once

#include "cli/insight/view.hpp"
#include "http/handler.hpp"

namespace refit::cli {

// Answers the dashboard's requests. Its data is what status, why and history print under -o json.
struct Site {
  View& view;
  std::string token;
  planner::ByName<json::value> pages;
  std::optional<Error> history_trouble;

  [[nodiscard]] HttpResponse answer(const HttpRequest& request);

 private:
  [[nodiscard]] HttpResponse route(const HttpRequest& request);
  [[nodiscard]] Result<json::object> data(std::span<const std::string_view> path);
};

}  // namespace refit::cli
