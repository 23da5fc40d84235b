#include "authoring/field_lines.hpp"

#include <boost/json/basic_parser_impl.hpp>

#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace refit::authoring {
namespace {

// As in modes.apply[0].env.NAME. Paths grow with depth, so deeper ones could cost gigabytes.
constexpr std::size_t deepest_field = 5;

// A handler of Boost's parser, which is fed one line at a time.
struct Locator {
  using Piece = json::string_view;
  using Code = json::error_code;

  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  struct Container {
    std::string path;
    bool is_list = false;
    std::size_t items = 0;
  };

  bool on_key_part(Piece part, std::size_t, Code&) {
    key.append(part.data(), part.size());
    return true;
  }
  bool on_key(Piece part, std::size_t size, Code& code) {
    on_key_part(part, size, code);
    const std::string name = shorten(std::exchange(key, {}), 64);
    if (open.size() > deepest_field) return true;
    const std::string& parent = open.back().path;
    path = parent + (parent.empty() ? "" : ".") + name;
    lines[path] = line;
    return true;
  }
  bool on_value() {
    if (open.empty() || open.size() > deepest_field || !open.back().is_list) return true;
    path = fmt::format("{}[{}]", open.back().path, open.back().items++);
    lines[path] = line;
    return true;
  }
  bool enter(bool is_list) {
    on_value();
    open.push_back({path, is_list});
    return true;
  }
  bool leave() {
    open.pop_back();
    return true;
  }

  bool on_object_begin(Code&) { return enter(false); }
  bool on_array_begin(Code&) { return enter(true); }
  bool on_object_end(std::size_t, Code&) { return leave(); }
  bool on_array_end(std::size_t, Code&) { return leave(); }
  bool on_string(Piece, std::size_t, Code&) { return on_value(); }
  bool on_int64(std::int64_t, Piece, Code&) { return on_value(); }
  bool on_uint64(std::uint64_t, Piece, Code&) { return on_value(); }
  bool on_double(double, Piece, Code&) { return on_value(); }
  bool on_bool(bool, Code&) { return on_value(); }
  bool on_null(Code&) { return on_value(); }
  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_string_part(Piece, std::size_t, Code&) { return true; }
  static bool on_number_part(Piece, Code&) { return true; }
  static bool on_comment_part(Piece, Code&) { return true; }
  static bool on_comment(Piece, Code&) { return true; }

  std::size_t line = 0;
  std::string key;
  std::string path;
  std::vector<Container> open;
  std::map<std::string, std::size_t, std::less<>> lines;
};

}  // namespace

FieldLines::FieldLines(std::string_view text) {
  json::basic_parser<Locator> parser(json::parse_options{.max_depth = max_json_depth});
  json::error_code error;
  while (!text.empty() && !error && !parser.done()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    ++parser.handler().line;
    parser.write_some(true, line.data(), line.size(), error);
    text.remove_prefix(line.size());
  }
  lines_ = std::move(parser.handler().lines);
  if (!parser.done()) fallback_ = std::max<std::size_t>(parser.handler().line, 1);
}

std::size_t FieldLines::line_of(std::string_view finding) const {
  for (auto end = finding.find_last_of(":.["); end != std::string_view::npos;
       end = finding.find_last_of(":.[")) {
    finding = finding.substr(0, end);
    if (const auto found = lines_.find(finding); found != lines_.end()) return found->second;
  }
  return fallback_;
}

}  // namespace refit::authoring
