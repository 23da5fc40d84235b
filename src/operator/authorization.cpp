#include "operator/authorization.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "kube/resource.hpp"

namespace refit::op {
namespace {

constexpr kube::Resource token_reviews{"authentication.k8s.io", "v1", "tokenreviews"};
constexpr kube::Resource access_reviews{"authorization.k8s.io", "v1", "subjectaccessreviews"};

class AccessCheck final : public kube::Call {
 public:
  AccessCheck(kube::Transport& transport, HttpHandler handler, HttpRequest request, Respond respond)
      : transport_(transport),
        handler_(std::move(handler)),
        request_(std::move(request)),
        respond_(std::move(respond)) {}

  void authenticate(std::string_view token) {
    review(token_reviews, "TokenReview", {{"token", token}}, &AccessCheck::authorize);
  }

 private:
  void authorize(JsonView status) {
    if (!status["authenticated"].boolean()) return respond_({401, "the bearer token is not valid\n"});
    const JsonView user = status["user"];
    review(access_reviews, "SubjectAccessReview",
           {{"user", user["username"].text()},
            {"uid", user["uid"].text()},
            {"groups", user["groups"].array()},
            {"extra", user["extra"].object()},
            {"nonResourceAttributes", json::object{{"verb", "get"}, {"path", request_.path}}}},
           &AccessCheck::pass_on);
  }

  void pass_on(JsonView status) {
    if (!status["allowed"].boolean())
      return respond_({403, "this user has no role that may get this path\n"});
    call_ = handler_(request_, std::move(respond_));
  }

  void review(const kube::Resource& resource, std::string_view kind, const json::object& spec,
              void (AccessCheck::*next)(JsonView)) {
    const json::object body{{"apiVersion", fmt::format("{}/{}", resource.group, resource.version)},
                            {"kind", kind},
                            {"spec", spec}};
    call_ = transport_.send(kube::create(resource.collection_path(), body),
                            [this, kind, next](const Result<kube::Response>& answer) {
                              const auto reviewed = kube::body_of(answer);
                              if (reviewed) return (this->*next)(JsonView(*reviewed)["status"]);
                              log::warn("a {} failed: {}", kind, reviewed.error().message);
                              respond_({503, "the token cannot be checked; see the operator's log\n"});
                            });
  }

  kube::Transport& transport_;
  HttpHandler handler_;
  HttpRequest request_;
  Respond respond_;
  std::unique_ptr<kube::Call> call_;
};

}  // namespace

HttpHandler for_authorized_users(kube::Transport& transport, HttpHandler handler) {
  return [&transport, handler = std::move(handler)](const HttpRequest& request,
                                                    Respond respond) -> std::unique_ptr<kube::Call> {
    const auto words = split(trim(request.authorization), ' ');
    if (words.size() != 2 || lower_case(words[0]) != "bearer") {
      return respond_now(respond, {401, "a bearer token is needed\n"});
    }
    auto check = std::make_unique<AccessCheck>(transport, handler, request, std::move(respond));
    check->authenticate(words[1]);
    return check;
  };
}

}  // namespace refit::op
