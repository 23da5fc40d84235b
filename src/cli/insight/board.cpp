#include "cli/insight/board.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

constexpr std::size_t widest_bar = 60;
constexpr std::size_t widest_zone_name = 20;
// Finished work fills the bar from the left.
constexpr std::array bar_order{Outlook::Done,   Outlook::Skipped, Outlook::Working,
                               Outlook::Failed, Outlook::Blocked, Outlook::Waiting};

char sign_of(Outlook outlook) { return std::string_view("#-.>!X").at(std::to_underlying(outlook)); }

std::size_t divide_up(std::size_t total, std::size_t by) { return (total + by - 1) / by; }

// One line of the screen. What does not fit is cut off.
class BoardLine {
 public:
  explicit BoardLine(const Screen& screen) : room_(screen.columns), colour_(screen.colour) {}

  BoardLine& text(std::string_view words) {
    std::string shown = printable(words);
    std::ranges::replace_if(shown, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
    // No character takes more columns than it has bytes.
    if (shown.size() > room_) shown = room_ > 3 ? shorten(shown, room_) : "";
    room_ -= shown.size();
    line_ += shown;
    return *this;
  }

  BoardLine& signs(Outlook outlook, std::size_t count = 1) {
    static constexpr auto colours = model::spelled("32", "2", "2", "1;36", "1;33", "1;31");
    const std::string run(std::min(count, room_), sign_of(outlook));
    room_ -= run.size();
    line_ += colour_ && !run.empty()
                 ? fmt::format("\x1b[{}m{}\x1b[0m", colours.at(std::to_underlying(outlook)), run)
                 : run;
    return *this;
  }

  [[nodiscard]] const std::string& str() const { return line_; }

 private:
  std::size_t room_;
  bool colour_;
  std::string line_;
};

std::string progress_bar(const Board& board, const Screen& screen) {
  const std::size_t total = board.work.findings.size();
  const std::size_t width = std::min(widest_bar, screen.columns - std::min<std::size_t>(screen.columns, 7));
  BoardLine line(screen);
  line.text("[");
  std::size_t nodes = 0;
  std::size_t drawn = 0;
  for (const Outlook outlook : bar_order) {
    nodes += board.count(outlook);
    const std::size_t end = total == 0 ? width : nodes * width / total;
    line.signs(outlook, end - std::exchange(drawn, end));
  }
  return line.text(fmt::format("] {}%", total == 0 ? 100 : board.count(Outlook::Done) * 100 / total)).str();
}

class Grid {
 public:
  Grid(const Board& board, const Screen& screen, std::size_t rows) : screen_(screen), zones_(board.zones) {
    if (zones_.size() > rows) merge_zones();
    for (const auto& [name, nodes] : zones_) {
      name_width_ = std::max(name_width_, label_of(name).size());
      total_width_ = std::max(total_width_, 2 * std::to_string(nodes.size()).size() + 1);
    }
    const std::size_t margins = name_width_ + total_width_ + 4;
    width_ = screen.columns > margins ? screen.columns - margins : 1;
    while (height() > std::max(rows, zones_.size())) ++scale_;
  }

  void draw(std::vector<std::string>& lines) const {
    for (const auto& [name, nodes] : zones_) {
      const auto total = fmt::format("{}/{}", std::ranges::count(nodes, Outlook::Done), nodes.size());
      std::string margin = fmt::format("{:<{}}  {:>{}}  ", label_of(name), name_width_, total, total_width_);
      for (std::size_t first = 0; first < nodes.size(); first += width_ * scale_) {
        BoardLine line(screen_);
        line.text(std::exchange(margin, std::string(margin.size(), ' ')));
        for (std::size_t node = first; node < std::min(nodes.size(), first + width_ * scale_);
             node += scale_) {
          line.signs(std::ranges::max(std::span(nodes).subspan(node, std::min(scale_, nodes.size() - node))));
        }
        lines.push_back(line.str());
      }
    }
  }

  [[nodiscard]] std::size_t scale() const { return scale_; }

 private:
  [[nodiscard]] std::string label_of(const std::string& zone) const {
    if (!zone.empty()) return shorten(zone, widest_zone_name);
    return zones_.size() == 1 ? "nodes" : "(no zone)";
  }

  void merge_zones() {
    std::vector<Outlook> all;
    for (const auto& zone : zones_) all.insert(all.end(), zone.second.begin(), zone.second.end());
    zones_ = {{"", std::move(all)}};
  }

  [[nodiscard]] std::size_t height() const {
    std::size_t rows = 0;
    for (const auto& zone : zones_) rows += divide_up(zone.second.size(), width_ * scale_);
    return rows;
  }

  const Screen& screen_;
  std::map<std::string, std::vector<Outlook>> zones_;
  std::size_t name_width_ = 0;
  std::size_t total_width_ = 0;
  std::size_t width_ = 1;
  std::size_t scale_ = 1;  // Nodes to a sign.
};

std::string legend(const Board& board, const Screen& screen, std::size_t scale) {
  BoardLine line(screen);
  for (const Outlook outlook : bar_order) {
    if (board.count(outlook) > 0) line.signs(outlook).text(fmt::format(" {}  ", model::name_of(outlook)));
  }
  if (scale > 1) line.text(fmt::format("({} nodes to a sign)", scale));
  return line.str();
}

std::vector<std::string> group_lines(const Board& board, const Screen& screen) {
  std::vector<std::string> lines;
  const auto add_wrapped = [&](std::string_view text) {
    const std::string paragraph = render_paragraph("  ", text, screen.columns);
    for (const std::string_view line : split(paragraph, '\n') | std::views::take(4)) {
      if (!line.empty()) lines.push_back(BoardLine(screen).text(line).str());
    }
  };
  for (const std::string& warning : board.warnings()) lines.push_back(BoardLine(screen).text(warning).str());
  for (const FindingGroup& group : group_findings(board.work.findings)) {
    const Finding& first = group.first();
    lines.push_back(BoardLine(screen)
                        .signs(first.outlook)
                        .text(fmt::format(" {}: {}", first.reason, some_of(group.nodes(), 3)))
                        .str());
    for (const std::string& cause : group.causes(2)) add_wrapped(cause);
    if (first.outlook >= Outlook::Blocked) add_wrapped(first.remedy);
  }
  return lines;
}

}  // namespace

std::size_t Board::count(Outlook outlook) const {
  return static_cast<std::size_t>(std::ranges::count(work.findings, outlook, &Finding::outlook));
}

std::string Board::totals() const {
  if (work.findings.empty() && !work.unmatched.empty()) return work.unmatched;
  std::string text =
      fmt::format("{} of {} done", count(Outlook::Done), counted(work.findings.size(), "node"));
  for (const Outlook outlook : bar_order | std::views::drop(1)) {
    if (count(outlook) > 0) text += fmt::format(", {} {}", count(outlook), model::name_of(outlook));
  }
  return text;
}

std::vector<std::string> Board::warnings() const {
  std::vector<std::string> lines;
  if (!alert.empty()) lines.push_back("Warning: " + alert);
  if (!work.unmatched.empty() && !work.findings.empty()) lines.push_back("Warning: " + work.unmatched);
  return lines;
}

json::object Board::to_json() const {
  json::object result{{"kind", work.id.kind}, {"name", work.id.name}, {"complete", work.over()}};
  model::put(result, "message", json::string(work.problem.empty() ? work.unmatched : work.problem));
  json::object& summary = object_at(result, {"summary"});
  summary["nodes"] = work.findings.size();
  for (const Outlook outlook : bar_order) summary[model::name_of(outlook)] = count(outlook);
  json::array& nodes = result["nodes"].emplace_array();
  for (const Finding& finding : work.findings) {
    json::object node = finding.to_json();
    node.erase("kind");
    node["name"] = finding.node;
    nodes.push_back(std::move(node));
  }
  return result;
}

std::string Board::time_left(Instant now) const {
  if (count(Outlook::Working) > 0) {
    return left ? fmt::format("about {} left", format_duration(std::max<Duration>(*left, 1s))) : "";
  }
  std::optional<Instant> next;
  for (const Finding& finding : work.findings) keep_earliest(next, finding.until);
  return next && *next > now ? fmt::format("goes on in {}", format_duration(*next - now)) : "";
}

std::vector<std::string> render_board(const Board& board, const Screen& screen, Instant now) {
  const std::string left = board.time_left(now);
  std::vector<std::string> lines{
      BoardLine(screen).text(fmt::format("{}: {}", board.work.id.text(), board.totals())).str(),
      progress_bar(board, screen),
      BoardLine(screen)
          .text(fmt::format("{} so far{}{}", format_duration(board.elapsed), left.empty() ? "" : ", ", left))
          .str()};
  const std::vector<std::string> groups = group_lines(board, screen);

  // The grid and its three lines of frame leave the blockers half of the rest, if they need as much.
  constexpr std::size_t frame = 3;
  const std::size_t rest = screen.rows - std::min(screen.rows, lines.size() + frame);
  if (const std::size_t rows = rest - std::min(groups.size(), divide_up(rest, 2));
      rows > 0 && !board.zones.empty()) {
    const Grid grid(board, screen, rows);
    lines.emplace_back();
    grid.draw(lines);
    lines.push_back(legend(board, screen, grid.scale()));
    if (!groups.empty()) lines.emplace_back();
  }
  lines.insert(lines.end(), groups.begin(), groups.end());
  if (lines.size() > screen.rows) {
    lines.resize(screen.rows);
    if (screen.rows > 2 * frame)
      lines.back() = BoardLine(screen).text("(more: kubectl refit why NODE)").str();
  }
  return lines;
}

std::optional<Duration> Pace::observe(const Board& board, Instant now) {
  const std::size_t done = board.count(Outlook::Done);
  if (last_look_ && (board.count(Outlook::Working) > 0 || done > done_)) busy_ += now - *last_look_;
  if (last_look_ && done > done_) {
    finishes_ += static_cast<std::int64_t>(done - done_);
    busy_at_last_finish_ = busy_;
  }
  last_look_ = now;
  done_ = done;
  if (finishes_ == 0) return std::nullopt;
  const auto to_go =
      static_cast<std::int64_t>(board.work.findings.size() - done - board.count(Outlook::Skipped));
  // A batch that takes longer than those before it does not shorten the ones after it.
  const auto unstarted = to_go - static_cast<std::int64_t>(board.count(Outlook::Working));
  return std::max(busy_at_last_finish_ * to_go / finishes_ - (busy_ - busy_at_last_finish_),
                  busy_at_last_finish_ * unstarted / finishes_);
}

}  // namespace refit::cli
