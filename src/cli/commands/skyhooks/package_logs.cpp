#include <algorithm>
#include <charconv>

#include "cli/commands.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/installation.hpp"
#include "cli/unmatched.hpp"
#include "model/pod.hpp"
#include "model/selector.hpp"

namespace refit::cli {
namespace {

// One container's log.
struct Source {
  const model::Pod* pod = nullptr;
  const model::StepContainer* container = nullptr;
  bool has_siblings = false;
};

std::vector<Source> sources_of(const model::Pod& pod) {
  using Container = model::StepContainer;
  const auto choices = std::to_array<bool (*)(const Container&)>(
      {[](const Container& each) {
         // One that is in a crash loop is waiting, but its last run is what people come for.
         return (each.running || each.exit || each.last_exit) && !each.name.ends_with("-init");
       },
       [](const Container& each) { return each.running || each.exit || each.last_exit; }});
  std::vector<Source> sources;
  // A part of a visit only waits while its copy fails.
  for (const Container& each : pod.package->containers) {
    if (pod.package->part && each.name.ends_with("-init") && (each.failed() || !each.waiting_reason.empty()))
      return {{&pod, &each}};
  }
  for (const auto wanted : choices) {
    for (const Container& container : pod.package->containers) {
      if (wanted(container)) sources.push_back({&pod, &container});
    }
    if (!sources.empty()) break;
  }
  if (sources.empty() && !pod.package->containers.empty())
    sources.push_back({&pod, &pod.package->containers.front()});
  for (Source& source : sources) source.has_siblings = sources.size() > 1;
  return sources;
}

std::string state_in_brackets(const model::StepContainer& container) {
  if (container.running) return " [Running]";
  if (container.exit)
    return container.exit->code == 0 ? " [Completed]" : fmt::format(" [Exit: {}]", container.exit->code);
  return container.waiting_reason.empty() ? "" : fmt::format(" [{}]", container.waiting_reason);
}

class LogPrinter {
 public:
  LogPrinter(Context& context, std::string query) : context_(context), query_(std::move(query)) {}

  // Reads these together, and heads the output again whenever it turns from one to another.
  void print(Cluster& cluster, std::span<const Source> sources) {
    std::vector<const Source*> read;
    std::vector<kube::Request> requests;
    for (const Source& source : sources) {
      const model::StepContainer& container = *source.container;
      turn_to(source);
      if (!container.waiting_reason.empty() && !container.last_exit) {
        context_.say("(no logs available: {} - {})", container.waiting_reason, container.waiting_message);
        continue;
      }
      read.push_back(&source);
      requests.push_back(
          {.path = fmt::format("{}?container={}{}", kube::pods.path(source.pod->ns, source.pod->name, "log"),
                               kube::url_escape(container.name), query_),
           .timeout = {}});
    }

    const auto outcomes =
        cluster.stream_lines(std::move(requests), [&](std::size_t index, std::string_view lines) {
          turn_to(*read[index]);
          context_.write(lines);
        });
    for (std::size_t index = 0; index < read.size(); ++index) {
      if (!outcomes[index]) report(*read[index], outcomes[index].error());
    }
  }

  [[nodiscard]] Result<> result() const {
    if (failures_ > 0) return fail(ErrorKind::Unavailable, "{} log(s) could not be read", failures_);
    return {};
  }

 private:
  void turn_to(const Source& source) {
    const Source* previous = std::exchange(current_, &source);
    if (previous == &source) return;
    if (previous != nullptr && previous->pod != source.pod) context_.say("\n---");
    if (source.has_siblings) context_.say("=== Container: {} ===", source.container->name);
    context_.say("==> Pod: {}, Container: {}{}, Node: {} <==", source.pod->name, source.container->name,
                 state_in_brackets(*source.container), *source.pod->node);
  }

  void report(const Source& source, const Error& error) {
    context_.tell(fmt::format("Error getting logs for {}/{}: {}", source.pod->name, source.container->name,
                              error.message));
    // A pod goes as soon as its stage succeeds, and a kubelet is out of reach while its node reboots.
    // Scripts written for upstream's plugin expect neither to fail them.
    if (error.kind != ErrorKind::NotFound && error.kind != ErrorKind::Unavailable) ++failures_;
  }

  Context& context_;
  std::string query_;
  const Source* current_ = nullptr;
  int failures_ = 0;
};

Result<std::string> log_query(const Invocation& given) {
  const std::string text = given.value("tail", "-1");
  std::int64_t lines = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), lines);
  if (error != std::errc() || end != text.data() + text.size() || lines < -1) {
    return invalid(R"(invalid --tail "{}": give a number of lines, or -1 for all)", text);
  }
  return (lines >= 0 ? fmt::format("&tailLines={}", lines) : "") +
         (given.has("follow") ? "&follow=true" : "");
}

std::string step_namespace(Context& context) {
  if (std::string given = context.given().value("namespace"); !given.empty()) return given;
  return find_operator(context).value_or(Installation{std::string(model::skyhook_api.singular)}).ns;
}

// Newest first.
Result<std::vector<model::Pod>> matching_pods(Context& context, const std::vector<json::value>& objects) {
  const Invocation& given = context.given();
  const auto nodes =
      given.has("node") ? TRY(read_nodes(context, given.values("node"))) : std::vector<model::Node>();
  std::vector<model::Pod> pods;
  for (const JsonView object : objects) {
    const model::Pod pod = model::Pod::from_json(object);
    if (!pod.package ||
        (given.has("node") && !std::ranges::binary_search(nodes, *pod.node, {}, &model::Node::name)))
      continue;
    for (const auto& stage : pod.package->stages()) {
      if (!stage.label || stage.label->package != context.argument(0)) continue;
      if (given.has("stage") &&
          (stage.validates() || model::name_of(stage.label->stage) != given.value("stage")))
        continue;
      pods.emplace_back(pod).package = {pod.package, &stage};
    }
  }
  std::ranges::stable_sort(pods, std::ranges::greater(), &model::Pod::created);
  return pods;
}

}  // namespace

Result<> run_package_logs(Context& context) {
  const Invocation& given = context.given();
  const std::string skyhook = given.value("skyhook");
  if (!model::is_label_value(skyhook))
    return invalid(R"(--skyhook "{}" is not the name of a Skyhook)", skyhook);
  if (given.has("stage")) TRY(parse_stage(given.value("stage"), model::all_of_enum<model::Stage>()));
  LogPrinter printer(context, TRY(log_query(given)));

  Cluster* cluster = TRY(context.cluster());
  const std::string ns = step_namespace(context);
  std::vector<json::value> objects;
  for (const auto* api : model::apis) {
    std::ranges::move(
        TRY(about("listing pods", cluster->list({kube::pods, ns, api->owner_name() + "=" + skyhook}))),
        std::back_inserter(objects));
  }
  const auto pods = TRY(matching_pods(context, objects));
  if (objects.empty()) {
    context.say(R"(No pods found for skyhook "{}" in namespace "{}")", skyhook, ns);
    if (const auto object = read_skyhook(context, skyhook))
      warn_unless_a_node_matches(context, object->api->kind, object->name, object->spec.node_selector);
  } else if (pods.empty()) {
    context.say("No pods matched the specified filters");
  }

  std::vector<Source> sources;
  for (const model::Pod& pod : pods) std::ranges::copy(sources_of(pod), std::back_inserter(sources));
  const std::size_t at_once = given.has("follow") ? sources.size() : 1;
  for (std::size_t first = 0; first < sources.size(); first += at_once) {
    printer.print(*cluster, std::span(sources).subspan(first, at_once));
  }
  return printer.result();
}

}  // namespace refit::cli
