#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/insight/board.hpp"
#include "cli/insight/full_screen.hpp"
#include "cli/insight/live_view.hpp"
#include "cli/outage_patience.hpp"
#include "cli/unmatched.hpp"
#include "kinds/all/kinds.hpp"

namespace refit::cli {
namespace {

// The screen's size is read for each frame, so this is also how soon a resize shows.
constexpr Duration frame_interval = 250ms;
// A failed step is tried again at once and then after 10 and 20 seconds, so one bad run is not yet a failure.
constexpr Duration failure_patience = 1min;

struct Followed {
  const engine::Kind* kind = nullptr;
  std::string_view object_kind;
  std::string name;
};

Result<Followed> parse_followed(std::string_view text) {
  const auto slash = text.find('/');
  if (slash == std::string_view::npos)
    return Followed{&kinds::all().front(), kinds::all().front().work.front().name, std::string(text)};
  // Like kubectl, it takes a kind or a plural, in any case and with or without its group.
  const std::string word = lower_case(text.substr(0, std::min(slash, text.find('.'))));
  const std::string name(text.substr(slash + 1));
  if (name.empty()) return invalid(R"("{}" has no name after its slash)", text);
  std::vector<std::string_view> known;
  for (const engine::Kind& kind : kinds::all()) {
    for (const auto& each : kind.work) {
      if (word == lower_case(each.name) || word == each.resource.plural)
        return Followed{&kind, each.name, name};
      known.push_back(each.name);
    }
  }
  return invalid(R"(cannot follow the kind "{}"; the kinds are {})", text.substr(0, slash),
                 join(known, ", "));
}

// Shows boards: on a terminal one in place of the other, and elsewhere as lines that tell what has changed.
class Display {
 public:
  explicit Display(Context& context) : context_(context) {
    if (context.backend().screen()) full_screen_.emplace(context);
  }

  void show(const Board& board, Instant now) {
    if (!full_screen_) return tell_news(board, now);
    const Screen screen = context_.backend().screen().value_or(Screen());
    full_screen_->show(render_board(board, screen, now), screen);
  }

 private:
  void tell_news(const Board& board, Instant now) {
    const std::string stamp = fmt::format("{:>6}  ", format_duration(board.elapsed));
    if (std::exchange(totals_, board.totals()) != board.totals()) {
      const std::string left = board.time_left(now);
      context_.say("{}{}: {}{}{}", stamp, board.work.id.text(), totals_, left.empty() ? "" : "; ", left);
    }
    std::vector<std::string> notes = board.warnings();
    const bool stalled = board.count(Outlook::Working) == 0;
    for (const FindingGroup& group : group_findings(board.work.findings)) {
      const Finding& first = group.first();
      if (first.outlook < Outlook::Blocked && !stalled) continue;
      notes.push_back(fmt::format("{} ({}): {}: {}\n{}", model::name_of(first.outlook), first.reason,
                                  some_of(group.nodes(), 3), join(group.causes(2), "; "), first.remedy));
    }
    for (const std::string& note : notes) {
      if (std::ranges::count(lines_, note) == 0)
        context_.write(render_paragraph(stamp + "  ", note, SIZE_MAX));
    }
    lines_ = std::move(notes);
  }

  Context& context_;
  std::optional<FullScreen> full_screen_;
  std::vector<std::string> lines_;  // The last that were told.
  std::string totals_;
};

class Follower {
 public:
  Follower(Followed followed, LiveView& view, Cluster& cluster, std::optional<Duration> limit)
      : followed_(std::move(followed)),
        view_(view),
        cluster_(cluster),
        limit_(limit),
        start_(cluster.clock().now()) {}

  // Whether it completed, and was not interrupted.
  [[nodiscard]] Result<bool> follow(Context& context) {
    bool interrupted = false;
    const auto interrupt = context.backend().on_interrupt([&] { interrupted = true; });
    std::optional<Display> display;
    if (context.prints_text()) display.emplace(context);
    for (Instant next_look; !interrupted; cluster_.sleep(frame_interval)) {
      const Instant now = cluster_.clock().now();
      if (now >= next_look) {
        board_ = TRY(look(now));
        // A look at a large fleet takes a while, and must leave most of the time to the watches.
        next_look = now + 4 * (cluster_.clock().now() - now);
      }
      board_->elapsed = now - start_;
      if (display) display->show(*board_, now);
      if (board_->work.over()) return true;
      TRY(check_for_failure(*board_, now));
    }
    return false;
  }

  // The last that it saw.
  [[nodiscard]] const std::optional<Board>& board() const { return board_; }
  [[nodiscard]] std::string subject() const { return fmt::format("{}/{}", kind_, followed_.name); }

 private:
  [[nodiscard]] Result<Board> look(Instant now) {
    const auto trouble = view_.trouble();
    if (patience_.final(trouble, now)) return std::unexpected(*trouble);
    const engine::Manager& manager = view_.look();
    auto found = manager.explain({.object = followed_.name});
    std::erase_if(found, [&](const Explanation& each) {
      return std::ranges::count(followed_.kind->work, each.id.kind, &engine::ObjectKind::name) == 0;
    });
    if (found.empty())
      return fail(ErrorKind::NotFound, "{} {}", subject(), board_ ? "was deleted" : "not found");
    kind_ = found.front().id.kind;
    Board board{.work = std::move(found.front())};
    for (const Finding& finding : board.work.findings) {
      const model::Node* node = manager.cluster.nodes.get(finding.node);
      board.zones[std::string(node != nullptr ? zone_of(node->labels) : "")].push_back(finding.outlook);
    }
    board.left = pace_.observe(board, now);
    if (trouble) board.alert = "the API server does not answer, so this may be out of date";
    return board;
  }

  [[nodiscard]] Result<> check_for_failure(const Board& board, Instant now) {
    if (!board.work.problem.empty()) return invalid("{} is invalid: {}", subject(), board.work.problem);
    const std::size_t failed = board.count(Outlook::Failed);
    if (failed == 0 || board.count(Outlook::Working) > 0 || !board.alert.empty()) last_hope_ = now;
    if (now >= last_hope_ + failure_patience) {
      return invalid("{} has failed on {}, and no other is at work", subject(), counted(failed, "node"));
    }
    if (!limit_ || board.elapsed < *limit_) return {};
    return fail(ErrorKind::Unavailable, "{} is not complete after {}", subject(), format_duration(*limit_));
  }

  Followed followed_;
  LiveView& view_;
  Cluster& cluster_;
  std::optional<Duration> limit_;
  Instant start_;
  Instant last_hope_ = start_;
  Pace pace_;
  OutagePatience patience_;
  std::string kind_{followed_.object_kind};  // A NodeWright is followed under a Skyhook's name too.
  std::optional<Board> board_;
};

}  // namespace

Result<> run_rollout_status(Context& context) {
  Followed followed = TRY(parse_followed(context.argument(0)));
  const auto limit = TRY(context.duration("timeout"));
  Cluster* cluster = TRY(context.cluster());
  const auto view = TRY(LiveView::open(context));
  warn_of_idle_stops(context);
  Follower follower(std::move(followed), *view, *cluster, limit);
  const auto completed = follower.follow(context);
  if (follower.board() && !context.prints_text())
    std::ignore = context.present(follower.board()->to_json(), false, "");
  if (TRY(completed)) {
    const Explanation& work = follower.board()->work;
    const std::string_view verdict = work.unmatched.empty()  ? "is complete"
                                     : work.findings.empty() ? "has nothing to do: "
                                                             : "is complete, but ";
    if (context.prints_text()) context.say("{} {}{}", follower.subject(), verdict, work.unmatched);
  } else {
    context.tell(fmt::format("Stopped following {}. The work goes on.", follower.subject()));
    context.exit_code = stopped_exit_code;
  }
  return {};
}

}  // namespace refit::cli
