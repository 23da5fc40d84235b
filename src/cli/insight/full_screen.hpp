#pragma once

#include "cli/context.hpp"

namespace refit::cli {

// Shows one frame in place of the other on a terminal, and leaves the last one behind.
class FullScreen {
 public:
  // The alternate screen is not reflowed by a resize, and gives the scrollback back untouched.
  explicit FullScreen(Context& context) : context_(context) { context_.draw("\x1b[?1049h"); }
  FullScreen(const FullScreen&) = delete;
  ~FullScreen() {
    context_.draw("\x1b[?1049l");
    for (const std::string& line : lines_) context_.draw(line + "\n");
  }

  // The lines must be printable, and no wider than the screen.
  void show(std::vector<std::string> lines, const Screen& screen) {
    const auto size = std::pair(screen.columns, screen.rows);
    if (std::exchange(size_, size) == size && lines == lines_) return;
    lines_ = std::move(lines);
    std::string frame;
    for (std::size_t row = 0; row < screen.rows; ++row)
      frame += fmt::format("\x1b[{}H\x1b[K{}", row + 1, row < lines_.size() ? lines_[row] : "");
    context_.draw(frame);
  }

 private:
  Context& context_;
  std::vector<std::string> lines_;
  std::pair<std::size_t, std::size_t> size_;
};

}  // namespace refit::cli
