#include "operator/leadership.hpp"

#include <unistd.h>

#include <array>
#include <random>

namespace refit::op {
namespace {

std::string unique_identity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

}  // namespace

Leadership::Leadership(kube::Transport& transport, kube::Clock& clock, const Options& options,
                       kube::Election::Handlers handlers)
    : transport_(transport), clock_(clock), handlers_(std::move(handlers)) {
  if (options.leader_election) {
    candidacy_ = kube::Candidacy{options.settings.ns, std::string(lease_name), unique_identity()};
  }
  if (options.release_name.empty()) {
    next_step_ = clock.after(0ms, [this] { stand(); });
    return;
  }
  // Skyhook's operator may run without election, so the Lease alone does not prove that it has stopped.
  // Refit's own pods bear its label too.
  const std::string selector =
      "control-plane=controller-manager,app.kubernetes.io/part-of!=refit,app.kubernetes.io/instance=" +
      options.release_name;
  predecessors_.emplace(transport, clock, kube::Query{kube::pods, options.settings.ns, selector},
                        [this] { check_predecessors(); });
}

void Leadership::check_predecessors() {
  next_step_.reset();
  for (const auto& [name, pod] : predecessors_->objects()) {
    const std::string_view phase = JsonView(pod)["status"]["phase"].text();
    if (phase == "Succeeded" || phase == "Failed") continue;
    if (std::exchange(awaited_pod_, name) != name)
      log::info("waiting for the pod {} of Skyhook's operator to end", name);
    return;
  }
  next_step_ = clock_.after(0ms, [this] { stand(); });
}

void Leadership::stand() {
  predecessors_.reset();
  if (!candidacy_) return handlers_.won();
  log::info("competing for the Lease {} as {}", lease_name, candidacy_->identity);
  election_.emplace(transport_, clock_, *candidacy_, std::move(handlers_));
}

void Leadership::resign(std::move_only_function<void()> done) {
  predecessors_.reset();
  next_step_.reset();
  if (election_) return election_->resign(std::move(done));
  next_step_ = clock_.after(0ms, std::move(done));
}

}  // namespace refit::op
