#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <openssl/rand.h>

#include "cli/commands.hpp"
#include "cli/dashboard/site.hpp"

namespace refit::cli {
namespace {

// The same for everyone, so that a link opens in a colleague's own dashboard.
constexpr std::string_view usual_port = "8741";

Result<std::string> new_token() {
  std::string bytes(24, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1)
    return fail(ErrorKind::Unavailable, "this machine gives no random bytes for a token");
  return absl::BytesToHexString(bytes);
}

}  // namespace

Result<> run_dashboard(Context& context) {
  const auto given_port = context.given().value("port", usual_port);
  std::uint32_t port = 0;
  if (!absl::SimpleAtoi(given_port, &port) || port > UINT16_MAX)
    return invalid(R"(--port "{}": give a number up to 65535, or 0 for any free one)", given_port);
  const auto view = TRY(open_view(context));
  Site site{*view, TRY(new_token())};
  Backend& backend = context.backend();
  const auto server = backend.serve({"127.0.0.1", static_cast<std::uint16_t>(port)},
                                    [&](const HttpRequest& request, Respond respond) {
                                      return respond_now(respond, site.answer(request));
                                    });
  if (!server) return invalid("{}; choose another with --port", server.error().message);
  bool interrupted = false;
  const auto interrupt = backend.on_interrupt([&] {
    interrupted = true;
    backend.stop();
  });
  context.say("http://127.0.0.1:{}/#token={}", (*server)->port(), site.token);
  context.tell("Open that address, and keep it to yourself: it reads the cluster as you. Ctrl-C ends it.");
  while (!interrupted) {
    const auto followed = view->follow_history(site.pages);
    site.history_trouble = followed ? std::nullopt : std::optional(followed.error());
    bool is_due = false;
    const auto timer = backend.clock().after(followed ? 500ms : 5s, [&] {
      is_due = true;
      backend.stop();
    });
    while (!is_due && !interrupted) backend.run();
  }
  return {};
}

}  // namespace refit::cli
