#include "engine/pod_lister.hpp"

#include "kube/resource.hpp"

namespace refit::engine {
namespace {

Result<std::string> revision_in(const Result<kube::Response>& answer) {
  const auto list = TRY(kube::body_of(answer));
  auto revision = JsonView(list)["metadata"]["resourceVersion"].string();
  if (revision.empty()) return fail(ErrorKind::Unavailable, "the server's answer has no resourceVersion");
  return revision;
}

}  // namespace

kube::Request list_pods_on(std::string_view node) {
  return kube::get(fmt::format("{}?fieldSelector=spec.nodeName%3D{}", kube::pods.collection_path(),
                               kube::url_escape(node)));
}

void PodLister::list(std::string node, kube::ResponseHandler done) {
  waiting_.push_back({std::move(node), std::move(done)});
  ask_for_revision();
}

void PodLister::ask_for_revision() {
  if (waiting_.empty() || std::exchange(asking_for_revision_, true)) return;
  // A list of one name reads one key, and tells the revision whether or not there is such a pod.
  requests_.send(
      kube::get(kube::pods.collection_path(ns_) + "?fieldSelector=metadata.name%3Dnone"),
      [this, questions = std::exchange(waiting_, {})](const Result<kube::Response>& answer) mutable {
        const auto revision = revision_in(answer);
        for (auto& question : questions) {
          revision ? list_from_index(std::move(question), *revision)
                   : question.done(std::unexpected(revision.error()));
        }
        asking_for_revision_ = false;
        ask_for_revision();
      });
}

void PodLister::list_from_index(Question question, std::string_view revision) {
  auto request = list_pods_on(question.node);
  request.path += "&resourceVersionMatch=NotOlderThan&resourceVersion=" + kube::url_escape(revision);
  request.perishable = true;
  requests_.send(std::move(request),
                 [this, question = std::move(question)](Result<kube::Response> answer) mutable {
                   const bool index_is_behind = answer && answer->status == 504;
                   if (!index_is_behind) return question.done(std::move(answer));
                   if (listing_from_etcd_) return list(std::move(question.node), std::move(question.done));
                   list_from_etcd(std::move(question));
                 });
}

void PodLister::list_from_etcd(Question question) {
  listing_from_etcd_ = true;
  requests_.send(list_pods_on(question.node),
                 [this, done = std::move(question.done)](Result<kube::Response> answer) mutable {
                   listing_from_etcd_ = false;
                   done(std::move(answer));
                 });
}

}  // namespace refit::engine
