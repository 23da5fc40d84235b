#include "cli/cluster.hpp"

namespace refit::cli {
namespace {

constexpr std::size_t max_in_flight = 16;
constexpr std::size_t longest_line = 64UZ * 1024;

}  // namespace

std::unique_ptr<kube::Call> Cluster::send(kube::Request request, kube::ResponseHandler done) {
  trace_(request);
  return transport_.send(std::move(request), std::move(done));
}

std::unique_ptr<kube::Call> Cluster::stream(kube::Request request,
                                            std::move_only_function<void(std::string_view)> on_data,
                                            kube::ResponseHandler done) {
  trace_(request);
  return transport_.stream(std::move(request), std::move(on_data), std::move(done));
}

std::unexpected<Error> Cluster::no_answer() {
  return fail(ErrorKind::Unavailable, "the server did not answer in time");
}

void Cluster::give_up_after(Duration limit) {
  deadline_ = backend_.clock().after(limit, [this] {
    given_up_ = true;
    backend_.stop();
  });
}

void Cluster::wait_for(const std::function<bool()>& done) {
  while (!given_up_ && !done()) backend_.run();
}

Result<> Cluster::wait_until(const std::function<bool()>& done) {
  wait_for(done);
  return done() ? Result<>() : no_answer();
}

void Cluster::sleep(Duration duration) {
  bool over = false;
  const auto alarm = clock().after(duration, [&] {
    over = true;
    wake();
  });
  wait_for([&] { return over; });
}

Result<json::value> Cluster::call(kube::Request request) {
  return std::move(call_all({std::move(request)}).front());
}

std::string Cluster::user_name() {
  const auto review =
      call(kube::create(kube::self_reviews.collection_path(),
                        {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "SelfSubjectReview"}}));
  return review ? JsonView(*review)["status"]["userInfo"]["username"].string() : "";
}

std::vector<Result<json::value>> Cluster::call_all(std::vector<kube::Request> requests) {
  std::vector<Result<json::value>> answers(requests.size(), no_answer());
  std::vector<std::unique_ptr<kube::Call>> calls;
  std::size_t answered = 0;
  for (std::size_t index = 0; index < requests.size() && !given_up_; ++index) {
    calls.push_back(send(std::move(requests[index]), [&, index](const Result<kube::Response>& answer) {
      answers[index] = kube::body_of(answer);
      ++answered;
      backend_.stop();
    }));
    wait_for([&] { return calls.size() - answered < max_in_flight; });
  }
  wait_for([&] { return answered == calls.size(); });
  return answers;
}

std::vector<Result<>> Cluster::stream_lines(std::vector<kube::Request> requests, const Receiver& receive) {
  std::vector<Result<>> outcomes(requests.size(), no_answer());
  std::vector<std::unique_ptr<kube::Call>> calls;
  std::vector<std::string> unfinished(requests.size());
  std::size_t ended = 0;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto on_data = [&, index](std::string_view data) {
      std::string& text = unfinished[index].append(data);
      if (text.size() > longest_line && !text.contains('\n')) text += '\n';
      const std::size_t size = text.rfind('\n') + 1;
      if (size > 0) receive(index, std::string_view(text).substr(0, size));
      text.erase(0, size);
    };
    const auto on_end = [&, index, on_data](const Result<kube::Response>& answer) {
      if (!unfinished[index].empty()) on_data("\n");
      outcomes[index] = answer && answer->ok() ? Result<>() : std::unexpected(kube::body_of(answer).error());
      ++ended;
      backend_.stop();
    };
    calls.push_back(stream(std::move(requests[index]), on_data, on_end));
  }
  wait_for([&] { return ended == calls.size(); });
  return outcomes;
}

Result<std::vector<json::value>> Cluster::list(kube::Query query,
                                               const std::function<void(json::object&)>& edit) {
  std::vector<json::value> items;
  std::optional<Result<std::string>> outcome;
  const auto call = kube::list(
      *this, std::move(query),
      [&](JsonView item) {
        items.push_back(item.value());
        if (edit) edit(items.back().as_object());
      },
      [&](Result<std::string> version) {
        outcome = std::move(version);
        backend_.stop();
      });
  wait_for([&] { return outcome.has_value(); });
  TRY(outcome.value_or(no_answer()));
  return items;
}

}  // namespace refit::cli
