#include "sim/refusal.hpp"

namespace refit::sim {
namespace {

std::unexpected<Refusal> refusal_about(const Kind& kind, std::string_view name, Refusal refusal) {
  refusal.details["name"] = name;
  refusal.details["kind"] = kind.plural;
  if (!kind.group.empty()) refusal.details["group"] = kind.group;
  return std::unexpected(std::move(refusal));
}

}  // namespace

json::object Refusal::status() const {
  json::object status{{"kind", "Status"},    {"apiVersion", "v1"}, {"metadata", json::object()},
                      {"status", "Failure"}, {"message", message}, {"code", code}};
  if (!reason.empty()) status["reason"] = reason;
  if (!details.empty()) status["details"] = details;
  return status;
}

kube::Response Refusal::response() const {
  kube::Response response{code, to_text(status())};
  if (const json::value* seconds = details.if_contains("retryAfterSeconds")) {
    response.retry_after = JsonView(*seconds).integer() * 1s;
  }
  return response;
}

std::unexpected<Refusal> bad_request(std::string message) {
  return std::unexpected(Refusal{400, "BadRequest", std::move(message)});
}

std::unexpected<Refusal> expired(std::string message) {
  return std::unexpected(Refusal{410, "Expired", std::move(message)});
}

std::unexpected<Refusal> not_found(const Kind& kind, std::string_view name) {
  return refusal_about(kind, name,
                       {404, "NotFound", fmt::format(R"({} "{}" not found)", kind.qualified(), name)});
}

std::unexpected<Refusal> already_exists(const Kind& kind, std::string_view name) {
  return refusal_about(
      kind, name, {409, "AlreadyExists", fmt::format(R"({} "{}" already exists)", kind.qualified(), name)});
}

std::unexpected<Refusal> conflict(const Kind& kind, std::string_view name, std::string_view why) {
  return refusal_about(
      kind, name,
      {409, "Conflict",
       fmt::format(R"(Operation cannot be fulfilled on {} "{}": {})", kind.qualified(), name, why)});
}

std::unexpected<Refusal> invalid_field(const Kind& kind, std::string_view name, std::string_view field,
                                       std::string_view why) {
  Refusal refusal{422, "Invalid", fmt::format(R"({} "{}" is invalid: {}: {})", kind.name, name, field, why)};
  refusal.details["causes"].emplace_array().push_back(
      json::object{{"reason", "FieldValueInvalid"}, {"message", why}, {"field", field}});
  return refusal_about(kind, name, std::move(refusal));
}

}  // namespace refit::sim
