// Parsers of what the API server sends.

#include <boost/json/parse.hpp>

#include <algorithm>

#include "../../kube/scripted_transport.hpp"
#include "base/encoding.hpp"
#include "kube/server_json.hpp"
#include "kube/watcher.hpp"
#include "operator/webhooks.hpp"
#include "sim/virtual_clock.hpp"
#include "targets.hpp"

namespace refit::fuzz {
namespace {

struct Transcript : kube::WatchSink {
  void list_begin() override {}
  void list_item(JsonView /*object*/) override {}
  void list_end(std::string_view /*version*/) override {}
  void changed(JsonView object) override { heard.push_back("changed " + to_text(object.value())); }
  void deleted(JsonView object) override { heard.push_back("deleted " + to_text(object.value())); }
  void failed(const Error& error) override { heard.push_back("failed " + error.message); }

  std::vector<std::string> heard;
};

// What a sink hears of a stream that arrives in pieces of this size, and where the watch then resumes.
std::vector<std::string> watch_in_pieces(std::string_view stream, std::size_t size) {
  sim::VirtualClock clock;
  kube::ScriptedTransport transport;
  Transcript sink;
  const auto handle = kube::watch(transport, clock, {kube::nodes}, sink);
  const auto list = [&] { transport.answer(200, R"({"metadata":{"resourceVersion":"1"},"items":[]})"); };
  list();
  for (std::size_t at = 0; at < stream.size() && !transport.last().cancelled; at += size)
    transport.last().on_data(stream.substr(at, size));
  if (!transport.last().cancelled) transport.answer(200);

  // Whatever came, a later event must get through.
  clock.run_until(1min);
  sink.heard.push_back(transport.last().request.path);
  if (!transport.last().on_data) list();
  require(!transport.last().cancelled);
  transport.last().on_data(R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"2"}}})"
                           "\n");
  require(sink.heard.back().starts_with("changed "));
  return sink.heard;
}

// The review's response, or null if the body was refused. Its `cluster` answers any read.
json::value ask_webhook(std::string_view verb, std::string_view kind, std::string_view body,
                        JsonView review) {
  static sim::VirtualClock clock;
  static kube::ScriptedTransport transport;
  static const HttpHandler webhooks = op::admission_webhooks(transport, clock);
  transport.exchanges.clear();
  std::vector<HttpResponse> responses;
  const auto pending =
      webhooks({"POST", fmt::format("/{}-skyhook-nvidia-com-v1alpha1-{}", verb, kind), "", std::string(body)},
               [&](HttpResponse response) { responses.push_back(std::move(response)); });
  for (int reads = 0; reads < 3 && responses.empty(); ++reads)
    transport.answer(200, to_text(review["cluster"].value()));
  clock.run_until(clock.elapsed() + 10s);
  require(responses.size() == 1);
  if (responses[0].status == 400) return nullptr;

  json::value response = parse_json(responses[0].body).value().at("response");
  const JsonView view(response);
  require(responses[0].status == 200 && view["uid"].text() == review["request"]["uid"].text());
  const std::string_view refusal = view["status"]["message"].text();
  require(view["allowed"].value() == refusal.empty() && refusal.size() <= 4096);
  require(refusal.empty() || view["status"]["code"].integer() >= 400);
  return response;
}

}  // namespace

bool server_json(std::string_view input) {
  // The input lies just above the limit, which the fuzzer would hardly reach by itself.
  constexpr std::size_t padding = max_json_depth - 3;
  const std::string text = fmt::format("{}{}{}", std::string(padding, '['), input, std::string(padding, ']'));
  const auto parsed = kube::parse_server_json(text);
  json::error_code error;
  json::parse(text, error, {}, {.max_depth = 10'000, .allow_invalid_utf8 = true});
  require(error || parsed);
  if (!accepted(parsed)) return false;
  require(parse_json(to_text(*parsed)).has_value());
  if (const auto strict = parse_json(text)) require(to_text(*parsed) == to_text(*strict));
  return true;
}

bool watch(std::string_view input) {
  const auto whole = watch_in_pieces(input, input.size());
  require(watch_in_pieces(input, 1 + input.size() % 23) == whole);
  return whole.size() > 2;
}

bool admission(std::string_view input) {
  json::value review = kube::parse_server_json(input).value_or(nullptr);
  const std::string kind =
      JsonView(review)["request"]["kind"]["kind"].text() == "Skyhook" ? "skyhook" : "deploymentpolicy";
  const json::value verdict = ask_webhook("validate", kind, input, review);
  const json::value mutation = ask_webhook("mutate", kind, input, review);
  if (!JsonView(mutation)["patch"]) return !verdict.is_null();

  // The API server may call a mutating webhook again, which must then find nothing to change.
  const json::value patch =
      kube::parse_server_json(base64_decode(JsonView(mutation)["patch"].text()).value()).value();
  object_at(review.as_object(), {"request", "object"})["spec"] = patch.at(0).at("value");
  const json::value second = ask_webhook("mutate", kind, to_text(review), review);
  require(!JsonView(second)["patch"]);
  return true;
}

}  // namespace refit::fuzz
