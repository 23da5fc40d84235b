#pragma once

#include <iosfwd>
#include <optional>

#include "cli/cluster.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace refit::cli {

// After Ctrl-C.
inline constexpr int stopped_exit_code = 130;

struct Terminal {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
};

// All that a running command can reach. Whatever it prints is made printable first.
class Context {
 public:
  Context(const Invocation& invocation, Format format, Terminal terminal, Backend& backend)
      : invocation_(invocation), format_(format), terminal_(terminal), backend_(backend) {}
  Context(const Context&) = delete;
  ~Context() { erase_progress(); }

  [[nodiscard]] const Invocation& given() const { return invocation_; }
  [[nodiscard]] const std::string& argument(std::size_t index) const {
    return invocation_.arguments.at(index);
  }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] bool prints_text() const { return format_ == Format::Table || format_ == Format::Wide; }
  [[nodiscard]] bool dry_run() const { return invocation_.has("dry-run"); }

  [[nodiscard]] Backend& backend() const { return backend_; }
  // The value of a flag that takes a duration above zero. Empty if it is not given.
  [[nodiscard]] Result<std::optional<Duration>> duration(std::string_view flag) const;

  // For a command that ends without an error, and not with 0.
  int exit_code = 0;

  // Loads the kubeconfig on first use.
  [[nodiscard]] Result<Cluster*> cluster();

  void write(std::string_view text);
  // Passes escape sequences through, so any text from outside must have been made printable.
  void draw(std::string_view frame);
  // One line on standard output.
  template <typename... Args>
  void say(fmt::format_string<Args...> text, Args&&... args) {
    write(fmt::format(text, std::forward<Args>(args)...) + "\n");
  }
  // On a terminal, for a command that has printed nothing in two seconds. Whatever is printed next replaces
  // it.
  void show_progress(std::string_view line);
  // One line on standard error.
  void tell(std::string_view line);
  void warn(std::string_view line) { tell(fmt::format("Warning: {}", line)); }

  // Prints a result under -o json or -o yaml. Returns whether the caller has a table left to print: not then,
  // nor if there is nothing to show, which `if_empty` says in place of a table or else on standard error.
  [[nodiscard]] bool present(const json::value& result, bool empty, std::string_view if_empty);

  // Says that nothing was changed.
  void end_dry_run() { say("[dry-run] No changes applied"); }
  // Whether to write, once the plan has been shown: not in a dry run, and otherwise by --confirm or the
  // answer to a prompt. No answer at all is an error.
  [[nodiscard]] Result<bool> go_ahead(std::string_view warning = {});

 private:
  void erase_progress();

  const Invocation& invocation_;
  Format format_;
  Terminal terminal_;
  Backend& backend_;
  std::optional<Cluster> cluster_;
  std::size_t requests_ = 0;
  std::optional<Instant> progress_due_ = backend_.clock().now() + 2s;  // Empty once something is printed.
  bool shows_progress_ = false;
};

}  // namespace refit::cli
