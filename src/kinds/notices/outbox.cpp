#include "kinds/notices/outbox.hpp"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "kube/url.hpp"

namespace refit::notices {
namespace {

constexpr std::size_t most_notices = 30;
constexpr std::size_t most_named_nodes = 20;
constexpr int most_tries = 4;
constexpr Duration pause_between_posts = 1min;
constexpr Duration longest_post = 10s;

}  // namespace

void Outbox::add(const model::NoticeReceiver& receiver, const Notice& notice) {
  receiver_ = receiver;
  if (std::ranges::count(receiver.events, notice.event) == 0) return;
  waiting_.push_back(notice);
  if (waiting_.size() > most_notices) {
    // Trouble is told only once, so a start or an end makes room for it.
    const auto routine = std::ranges::find_if(waiting_, [](const Notice& each) {
      return each.event == model::NoticeEvent::Started || each.event == model::NoticeEvent::Finished;
    });
    waiting_.erase(routine != waiting_.end() ? routine : std::prev(waiting_.end()));
    ++dropped_;
  }
  if (!call_) call_ = manager_.clock.after(0s, [this] { begin(); });
}

// The Secret is read each time, so that a new address or a withdrawn one counts at once.
void Outbox::begin() {
  if (posted_.empty()) {
    if (waiting_.empty()) return call_.reset();
    posted_ = std::exchange(waiting_, {});
    dropped_before_post_ = std::exchange(dropped_, 0);
  }
  auto request = kube::get(kube::secrets.path(manager_.cluster.settings.ns, receiver_.secret));
  request.timeout = longest_post;
  call_ = manager_.transport.send(std::move(request), [this](const Result<kube::Response>& answer) {
    const auto secret = kube::body_of(answer);
    if (!secret && secret.error().kind == ErrorKind::Denied)
      return end(invalid("the operator may not read it: add it to the chart's noticeSecrets"));
    if (!secret) return end(std::unexpected(secret.error()));
    const auto field = [&](std::string_view key) {
      return std::string(trim(base64_decode(JsonView(*secret)["data"][key].text()).value_or("")));
    };
    post(field("url"), field("ca.crt"));
  });
}

// The address is the secret, so neither it nor the server's words, which may quote it, are ever shown.
void Outbox::post(const std::string& address, std::string authority_pem) {
  static const RE2 parts(R"((https?://[^/?#@\s]+)([/?][!-~]*)?)");
  std::string server;
  std::string path;
  if (!RE2::FullMatch(address, parts, &server, &path) || !kube::parse_url(server))
    return end(invalid("its key url must be like https://hooks.example.com/path, with no user or password"));
  server_ = manager_.dial({.server = server, .ca_pem = std::move(authority_pem)});
  call_ = server_->send({.method = kube::Method::Post,
                         .path = path.starts_with('/') ? path : "/" + path,
                         .body = body(),
                         .timeout = longest_post,
                         .most_mebibytes = 1},
                        [this](const Result<kube::Response>& answer) {
                          if (!answer) return end(invalid("the receiver cannot be reached, or is slow"));
                          end(answer->ok() ? Result<>() : invalid("the receiver answers {}", answer->status));
                        });
}

void Outbox::end(const Result<>& outcome) {
  if (!outcome && ++failures_ < most_tries) {
    call_ = manager_.clock.after(pause_between_posts * failures_, [this] { begin(); });
    return;
  }
  if (!outcome) {
    manager_.executor.announce(
        {policy_, true, "NoticeLost",
         fmt::format("Secret {}: {}; notices dropped after {} tries: {}", receiver_.secret,
                     outcome.error().message, most_tries, posted_.size())});
  }
  posted_.clear();
  failures_ = 0;
  call_ = manager_.clock.after(pause_between_posts, [this] { begin(); });
}

json::object Outbox::body() const {
  std::vector<std::string> lines;
  json::array notices;
  for (const auto& [event, work, time, text, nodes] : posted_) {
    lines.push_back(text);
    const auto named = std::span(nodes).first(std::min(nodes.size(), most_named_nodes));
    notices.push_back(json::object{{"event", model::name_of(event)},
                                   {"kind", work.kind},
                                   {"name", work.name},
                                   {"time", format_time(time)},
                                   {"text", text},
                                   {"nodeCount", nodes.size()},
                                   {"nodes", json::array(named.begin(), named.end())}});
  }
  if (!receiver_.is_slack)
    return {{"version", 1},
            {"policy", policy_.name},
            {"notices", std::move(notices)},
            {"dropped", dropped_before_post_}};
  if (dropped_before_post_ > 0)
    lines.push_back(fmt::format("And {} more. Run kubectl refit status.", dropped_before_post_));
  // Or a step's output could mention a whole channel, or dress a link up.
  return {{"text", absl::StrReplaceAll(join(lines, "\n"), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})},
          {"mrkdwn", false},
          {"unfurl_links", false}};
}

}  // namespace refit::notices
