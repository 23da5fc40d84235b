#include "history/tap.hpp"

#include "sim/route.hpp"

namespace refit::simulation {
namespace {

// What follows the first `marker`, up to the end of that word.
std::string_view word_after(std::string_view text, std::string_view marker) {
  const auto start = text.find(marker);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + marker.size());
  return text.substr(0, text.find_first_of("\"&?/"));
}

}  // namespace

Tap::Tap(Scene& scene, kube::Transport& inner, std::string client)
    : scene_(scene),
      inner_(inner),
      told_{.client = std::move(client), .started = scene.world.api().store().version()} {}

std::unique_ptr<kube::Call> Tap::send(kube::Request request, kube::ResponseHandler done) {
  told_.time = scene_.world.now();
  told_.version = scene_.world.api().store().version();
  if (request.method != kube::Method::Get) {
    told_.is_eviction = request.path.ends_with("/eviction");
    scene_.paths_written.insert(request.path.substr(0, request.path.find('?')));
    writes_[request.path + request.body_text()] = std::make_shared<const Sending>(told_);
    return inner_.send(std::move(request), std::move(done));
  }
  const auto node = word_after(request.path, "/api/v1/nodes/");
  const auto pods_of = word_after(request.path, "spec.nodeName%3D");
  if (node.empty() && pods_of.empty()) return inner_.send(std::move(request), std::move(done));

  auto& read = node.empty() ? told_.pod_reads[std::string(pods_of)] : told_.node_reads[std::string(node)];
  return inner_.send(std::move(request), [this, &read, asked = told_.version,
                                          done = std::move(done)](Result<kube::Response> answer) mutable {
    if (answer && answer->ok()) read = {asked, scene_.world.now()};
    std::exchange(done, nullptr)(std::move(answer));
  });
}

std::unique_ptr<kube::Call> Tap::stream(kube::Request request,
                                        std::move_only_function<void(std::string_view)> on_data,
                                        kube::ResponseHandler done) {
  const auto route = sim::parse_route(scene_.world.api().store(), request.path);
  if (!route || !route->is_watch())
    return inner_.stream(std::move(request), std::move(on_data), std::move(done));
  Version& heard = told_.watches[name_of(route->kind->resource())];
  heard = std::max(heard, route->number("resourceVersion"));
  return inner_.stream(
      std::move(request),
      [&heard, on_data = std::move(on_data)](std::string_view event) mutable {
        heard = std::max(heard, sim::to_number(word_after(event, R"("resourceVersion":")")));
        on_data(event);
      },
      std::move(done));
}

std::shared_ptr<const Sending> Tap::sending_of(const kube::Request& request) const {
  return writes_.at(request.path + request.body_text());
}

}  // namespace refit::simulation
