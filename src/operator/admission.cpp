
#include <algorithm>
#include <map>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "kinds/packages/api/validation.hpp"
#include "kube/list.hpp"
#include "kube/server_json.hpp"
#include "operator/webhooks.hpp"

namespace refit::op {
namespace {

using packages::objects_of;
using packages::policies_of;

// The API server waits 10 s, and then could not say why.
constexpr Duration review_time_limit = 9s;
constexpr std::size_t max_refusal_bytes = 4096;

class Review final : public kube::Call {
 public:
  Review(const model::Api& api, kube::Transport& transport, kube::Clock& clock, json::value body,
         Respond respond)
      : api_(api),
        transport_(transport),
        body_(std::move(body)),
        request_(JsonView(body_)["request"]),
        object_(request_["object"]),
        old_object_(request_["oldObject"]),
        respond_(std::move(respond)),
        deadline_(clock.after(review_time_limit, [this] {
          cannot_read("the cluster",
                      {ErrorKind::Unavailable, "no answer in " + format_duration(review_time_limit)});
        })) {}

  void mutate_skyhook() {
    // Rewriting the spec under a mere pause would raise the generation.
    if (old_object_ && old_object_["spec"].value() == object_["spec"].value()) return conclude({});
    replace_spec(packages::normal_skyhook_spec(object_));
  }

  void mutate_policy() { replace_spec(packages::normal_policy_spec(object_["spec"])); }

  void validate_skyhook() {
    if (!object_) return conclude({});
    if (const auto editable = packages::check_still_editable(old_object_, object_); !editable)
      return conclude(editable);
    if (old_object_ && packages::keeps_spec(old_object_, object_))
      return conclude(packages::check_group_change(old_object_, object_));
    after_ = packages::Skyhook::from_json(object_);
    if (!after_.problem.empty()) return conclude(invalid("{}", after_.problem));
    if (!old_object_) return check_policy();
    before_ = packages::Skyhook::from_json(old_object_);
    leaving_ = packages::packages_that_must_be_gone(before_, after_);
    if (leaving_.empty()) return check_update();
    read_all(kube::nodes, &Review::note_node, &Review::check_update);
  }

  void validate_policy() {
    if (request_["operation"].text() == "DELETE")
      return read_all(objects_of(api_), &Review::note_user, &Review::check_other_users);
    if (old_object_ &&
        packages::normal_policy_spec(old_object_["spec"]) == packages::normal_policy_spec(object_["spec"])) {
      return conclude({});
    }
    const std::string problem = packages::DeploymentPolicy::from_json(object_).problem;
    conclude(problem.empty() ? Result<>() : invalid("{}", problem));
  }

 private:
  void replace_spec(const json::object& spec) {
    if (spec != object_["spec"].object()) add_patch(response_, "/spec", spec);
    conclude({});
  }

  void note_node(JsonView object) {
    const auto node = model::Meta::from_json(object);
    if (!before_.spec.node_selector.matches(node.labels)) return;
    const std::string key = api_.node_state_among(node.annotations, before_.name);
    const auto state = packages::node_state_of(node.annotations, key);
    for (const packages::Package* package : leaving_) {
      const auto kept = after_.spec.packages.find(package->name);
      // Any version that the edit would leave behind, or lower.
      const auto is_in_the_way = [&](const auto& item) {
        return item.second.name == package->name && (kept == after_.spec.packages.end() ||
                                                     version_less(kept->second.version, item.second.version));
      };
      if (!state) {
        remaining_.try_emplace(package,
                               fmt::format("the annotation {} of node {} cannot be read", key, node.name));
      } else if (std::ranges::any_of(*state, is_in_the_way)) {
        remaining_.try_emplace(package, fmt::format("node {} still has it", node.name));
      }
    }
  }

  void check_update() {
    std::string evidence;
    const auto warnings =
        packages::check_skyhook_update(before_, after_, [&](const packages::Package& package) {
          const auto found = remaining_.find(&package);
          if (found != remaining_.end()) evidence = fmt::format(" ({})", found->second);
          return found == remaining_.end();
        });
    if (!warnings) return conclude(invalid("{}{}", warnings.error().message, evidence));
    if (!warnings->empty()) response_["warnings"] = to_json(*warnings);
    check_policy();
  }

  void look_for_policy(const model::Api& api, std::string_view name, std::function<void(bool)> then) {
    reading_ = transport_.send(kube::get(policies_of(api).path({}, name)),
                               [this, then = std::move(then)](const Result<kube::Response>& answer) mutable {
                                 const auto policy = kube::body_of(answer);
                                 // Invalid: no object could have this name.
                                 if (!policy && policy.error().kind != ErrorKind::NotFound &&
                                     policy.error().kind != ErrorKind::Invalid)
                                   return cannot_read(model::deployment_policy_plural, policy.error());
                                 std::exchange(then, nullptr)(policy.has_value());
                               });
  }

  void check_policy() {
    const auto& name = after_.spec.deployment_policy;
    if (name.empty()) return conclude({});
    look_for_policy(api_, name, [this, &name](bool is_own) {
      if (is_own) return conclude({});
      look_for_policy(api_.other(), name,
                      [this](bool exists) { conclude(packages::check_policy_exists(after_, exists)); });
    });
  }

  // When a whole collection is deleted, only the old object has the name.
  [[nodiscard]] std::string_view deleted_name() const { return old_object_["metadata"]["name"].text(); }

  void note_user(JsonView skyhook) {
    if (skyhook["spec"]["deploymentPolicy"].text() == deleted_name() &&
        !packages::Skyhook::from_json(skyhook).superseded()) {
      users_.push_back(skyhook["metadata"]["name"].string());
    }
  }

  // The other kind uses it only if its own API has none of that name.
  void check_other_users() {
    look_for_policy(api_.other(), deleted_name(), [this](bool has_twin) {
      has_twin ? check_unused()
               : read_all(objects_of(api_.other()), &Review::note_user, &Review::check_unused);
    });
  }

  void check_unused() { conclude(packages::check_policy_deletion(deleted_name(), users_)); }

  void read_all(const kube::Resource& resource, void (Review::*each)(JsonView), void (Review::*then)()) {
    reading_ = kube::list(
        transport_, {resource}, [this, each](JsonView item) { (this->*each)(item); },
        [this, resource, then](const Result<std::string>& listed) {
          if (listed || listed.error().kind == ErrorKind::NotFound) return (this->*then)();
          cannot_read(resource.plural, listed.error());
        });
  }

  void cannot_read(std::string_view what, const Error& error) {
    conclude(
        fail(ErrorKind::Unavailable, "cannot read {} to check this, so try again: {}", what, error.message));
  }

  void conclude(const Result<>& verdict) {
    if (!verdict) {
      const int code = verdict.error().kind == ErrorKind::Invalid ? 403 : 503;
      const std::string message = shorten(verdict.error().message, max_refusal_bytes);
      response_["status"] = json::object{{"code", code}, {"message", message}};
      log::info("refused {} of {} {}: {}", shorten(request_["operation"].text(), 20),
                shorten(request_["kind"]["kind"].text(), 63), shorten(request_["name"].text(), 253), message);
    }
    reading_.reset();
    deadline_.reset();
    respond_(review_answer(request_, verdict.has_value(), response_));
  }

  const model::Api& api_;
  kube::Transport& transport_;
  const json::value body_;
  JsonView request_;
  JsonView object_;      // False in a delete.
  JsonView old_object_;  // False in a create.
  Respond respond_;
  json::object response_;

  packages::Skyhook before_;
  packages::Skyhook after_;
  std::vector<const packages::Package*> leaving_;              // Of `before_`.
  std::map<const packages::Package*, std::string> remaining_;  // Of those, with where each was seen.
  std::vector<std::string> users_;

  std::unique_ptr<kube::Call> reading_;
  std::unique_ptr<kube::Call> deadline_;
};

struct Webhook {
  const model::Api* api;
  void (Review::*run)();
};

std::map<std::string, Webhook> webhooks_by_path() {
  std::map<std::string, Webhook> webhooks;
  for (const auto* api : model::apis) {
    const auto add = [&](std::string_view verb, std::string_view kind, void (Review::*run)()) {
      webhooks[fmt::format("/{}-{}-{}-{}", verb, join(split(api->group, '.'), "-"), api->version, kind)] = {
          api, run};
    };
    add("mutate", api->singular, &Review::mutate_skyhook);
    add("validate", api->singular, &Review::validate_skyhook);
    add("mutate", "deploymentpolicy", &Review::mutate_policy);
    add("validate", "deploymentpolicy", &Review::validate_policy);
  }
  return webhooks;
}

}  // namespace

HttpHandler admission_webhooks(kube::Transport& transport, kube::Clock& clock) {
  return [&transport, &clock, webhooks = webhooks_by_path()](const HttpRequest& request,
                                                             Respond respond) -> std::unique_ptr<kube::Call> {
    const auto webhook = webhooks.find(request.path);
    if (webhook == webhooks.end() && request.path != steering_path && request.path != author_path)
      return respond_now(respond, {404, "no webhook has this path\n"});
    if (request.method != "POST") return respond_now(respond, {405, "a webhook takes POST\n"});
    auto body = kube::parse_server_json(request.body);
    if (!body || JsonView(*body)["request"]["uid"].text().empty()) {
      return respond_now(respond, {400, "the body is not an AdmissionReview with request.uid\n"});
    }
    if (request.path == author_path) return respond_now(respond, stamp_author(JsonView(*body)["request"]));
    if (webhook == webhooks.end()) return steer_pod(transport, clock, *std::move(body), std::move(respond));
    auto review = std::make_unique<Review>(*webhook->second.api, transport, clock, *std::move(body),
                                           std::move(respond));
    std::invoke(webhook->second.run, *review);
    return review;
  };
}

}  // namespace refit::op
