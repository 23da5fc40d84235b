
#include <algorithm>

#include "base/log.hpp"
#include "engine/kind.hpp"
#include "kinds/standbys/standby_volume.hpp"
#include "kube/list.hpp"
#include "model/storage.hpp"
#include "operator/webhooks.hpp"

namespace refit::op {
namespace {

// The pod waits this long at most.
constexpr Duration steering_time_limit = 1500ms;

class Steering final : public kube::Call {
 public:
  Steering(kube::Transport& transport, kube::Clock& clock, json::value review, Respond respond)
      : transport_(transport),
        review_(std::move(review)),
        request_(JsonView(review_)["request"]),
        ns_(request_["namespace"].string()),
        respond_(std::move(respond)),
        deadline_(clock.after(steering_time_limit, [this] { conclude(); })) {}

  void start() {
    const auto spec = request_["object"]["spec"];
    for (const JsonView volume : spec["volumes"].array()) {
      if (const auto name = volume["persistentVolumeClaim"]["claimName"]) claims_.push_back(name.string());
    }
    if (claims_.empty() || spec["nodeName"] || ns_.empty()) return conclude();
    reading_ = kube::list(
        transport_, {engine::resource_of<standbys::StandbyVolume>, ns_},
        [this](JsonView item) { owners_.push_back(standbys::StandbyVolume::from_json(item)); },
        [this](const Result<std::string>& listed) {
          if (!listed) log::warn("a pod in namespace {} is not steered: {}", ns_, listed.error().message);
          owners_.empty() ? conclude() : read_next_claim();
        });
  }

 private:
  void read_next_claim() {
    if (claims_.empty()) return conclude();
    const auto path = kube::claims.path(ns_, claims_.back());
    claims_.pop_back();
    reading_ = transport_.send(kube::get(path), [this](const Result<kube::Response>& answer) {
      if (const auto body = kube::body_of(answer)) note(model::PersistentVolumeClaim::from_json(*body));
      read_next_claim();
    });
  }

  void note(const model::PersistentVolumeClaim& claim) {
    std::vector<const standbys::StandbyVolume*> all;
    all.reserve(owners_.size());
    for (const auto& each : owners_) all.push_back(&each);
    const auto* owner = standbys::owner_among(all, claim.labels);
    if (owner != nullptr && owner->steers && !claim.volume.empty()) volumes_.push_back(claim.volume);
  }

  void conclude() {
    const auto& given = request_["object"]["spec"]["affinity"].object();
    auto affinity = given;
    for (const auto& volume : volumes_) {
      auto& terms = object_at(affinity, {"nodeAffinity"})["preferredDuringSchedulingIgnoredDuringExecution"];
      if (!terms.is_array()) terms.emplace_array();
      const json::value term = standbys::steering_term(volume);
      if (std::ranges::count(terms.get_array(), term) == 0) terms.get_array().push_back(term);
    }
    json::object response;
    if (affinity != given) add_patch(response, "/spec/affinity", affinity);
    reading_.reset();
    deadline_.reset();
    respond_(review_answer(request_, true, std::move(response)));
  }

  kube::Transport& transport_;
  const json::value review_;
  JsonView request_;
  std::string ns_;
  Respond respond_;
  std::vector<std::string> claims_;  // Those that have yet to be read.
  std::vector<standbys::StandbyVolume> owners_;
  std::vector<std::string> volumes_;
  std::unique_ptr<kube::Call> reading_;
  std::unique_ptr<kube::Call> deadline_;
};

}  // namespace

std::unique_ptr<kube::Call> steer_pod(kube::Transport& transport, kube::Clock& clock, json::value review,
                                      Respond respond) {
  auto steering = std::make_unique<Steering>(transport, clock, std::move(review), std::move(respond));
  steering->start();
  return steering;
}

}  // namespace refit::op
