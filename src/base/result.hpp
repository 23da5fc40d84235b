#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace refit {

enum class ErrorKind {
  Invalid,      // The input is wrong, and will be until someone changes it.
  NotFound,     // The file or object does not exist.
  Conflict,     // Someone else wrote first: read again and decide again.
  Denied,       // Credentials or rights are missing.
  Unavailable,  // May work later. A write may have been applied all the same.
};

struct Error {
  ErrorKind kind = ErrorKind::Invalid;
  std::string message;  // Names the object, the field and the remedy.

  bool operator==(const Error&) const = default;
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
[[nodiscard]] std::unexpected<Error> fail(ErrorKind kind, fmt::format_string<Args...> text, Args&&... args) {
  return std::unexpected(Error{kind, fmt::format(text, std::forward<Args>(args)...)});
}

template <typename... Args>
[[nodiscard]] std::unexpected<Error> invalid(fmt::format_string<Args...> text, Args&&... args) {
  return fail(ErrorKind::Invalid, text, std::forward<Args>(args)...);
}

// Puts "<subject>: " before the message of a failed result.
template <typename T>
[[nodiscard]] Result<T> about(std::string_view subject, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", subject, result.error().message);
  return result;
}

// Ends the process, in release builds too. For Refit's own invariants, never for outside input.
void invariant(bool holds, std::string_view what);

}  // namespace refit

// The value of a Result, or a return of its error from the enclosing function.
#define TRY(...)                                                    \
  ({                                                                \
    auto&& tried_ = (__VA_ARGS__);                                  \
    if (!tried_) return std::unexpected(std::move(tried_).error()); \
    *std::move(tried_);                                             \
  })
