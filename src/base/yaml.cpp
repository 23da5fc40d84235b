#include "base/yaml.hpp"

#include <boost/json/stream_parser.hpp>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace refit {
namespace {

constexpr std::size_t max_yaml_bytes = std::size_t{256} << 20;
// What anchors and aliases may copy, in roughly bytes of memory. A few lines can otherwise ask for terabytes.
constexpr std::size_t max_yaml_copy_weight = std::size_t{32} << 20;
constexpr std::size_t yaml_node_weight = 32;

std::string_view yaml_text(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

template <typename Number, typename... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<json::value> yaml_integer(const std::string& text) {
  static const RE2 form("([-+]?)(0[xX]|0[oO]|0[bB]|)([0-9a-fA-F]+)");
  std::string sign;
  std::string prefix;
  std::string digits;
  if (!RE2::FullMatch(text, form, &sign, &prefix, &digits)) return std::nullopt;
  prefix = lower_case(prefix);
  const bool octal = prefix == "0o" || (prefix.empty() && digits.starts_with('0'));
  const int base = octal ? 8 : prefix == "0x" ? 16 : prefix == "0b" ? 2 : 10;
  if (const auto small = whole_text_as<std::int64_t>(sign == "-" ? sign + digits : digits, base))
    return *small;
  if (const auto large = whole_text_as<std::uint64_t>(digits, base); large && sign != "-") return *large;
  return std::nullopt;
}

std::optional<json::value> yaml_float(std::string_view text) {
  static const RE2 form(R"([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)");
  if (!RE2::FullMatch(std::string(text), form)) return std::nullopt;
  const auto number = whole_text_as<double>(text.substr(text.starts_with('+') ? 1 : 0));
  if (!number) return std::nullopt;
  // kubectl goes through JSON text, where 1e3 and 1.0 turn into integers.
  if (*number == std::trunc(*number) && std::abs(*number) < 0x1p63) return static_cast<std::int64_t>(*number);
  return *number;
}

// The value of an unquoted scalar, by YAML 1.1 without base 60 and dates.
Result<json::value> plain_yaml_value(std::string_view text) {
  using Words = std::set<std::string_view>;
  static const Words nulls{"", "~", "null", "Null", "NULL"};
  static const Words truths{"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"};
  static const Words falsehoods{"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"};
  static const RE2 non_finite(R"([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))");
  if (nulls.contains(text)) return json::value();
  if (truths.contains(text) || falsehoods.contains(text)) return json::value(truths.contains(text));
  if (!std::string_view("+-.0123456789").contains(text.front()) || text.starts_with("._"))
    return json::value(text);
  std::string digits(text);
  if (RE2::FullMatch(digits, non_finite)) return invalid("{} is not a number that JSON has; quote it", text);
  std::erase(digits, '_');
  if (auto integer = yaml_integer(digits)) return *std::move(integer);
  return yaml_float(digits).value_or(json::value(text));
}

Result<json::value> yaml_binary_value(std::string_view text) {
  json::value bytes(TRY(base64_decode(text)));
  if (parse_json(to_text(bytes))) return bytes;
  return invalid("!!binary holds bytes that are not UTF-8, which JSON cannot carry; remove the tag");
}

Result<json::value> yaml_scalar_value(std::string_view text, std::string_view tag, bool plain) {
  if (tag.empty() && plain) return plain_yaml_value(text);
  if (tag == "tag:yaml.org,2002:binary") return yaml_binary_value(text);
  const bool numeric = tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG;
  if (!numeric && tag != YAML_BOOL_TAG && tag != YAML_NULL_TAG) return json::value(text);
  json::value value = TRY(plain_yaml_value(text));
  if (numeric ? value.is_number() : tag == YAML_BOOL_TAG ? value.is_bool() : value.is_null()) return value;
  return invalid("\"{}\" does not fit its tag {}", shorten(text, 60), tag);
}

class YamlReader {
 public:
  explicit YamlReader(std::string_view text) : text_(text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<json::value>> documents() {
    std::vector<json::value> found;
    while (TRY(advance()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      TRY(advance());
      Node document = TRY(read_node(0));
      if (!document.value.is_null()) found.push_back(std::move(document.value));
    }
    return found;
  }

  [[nodiscard]] bool syntax_failed() const { return parser_.error != YAML_NO_ERROR; }

 private:
  struct Node {
    json::value value;
    std::size_t weight = yaml_node_weight;
    std::size_t height = value.is_structured() ? 1 : 0;

    void count(const Node& child) {
      weight += child.weight;
      height = std::max(height, child.height + 1);
    }
  };

  static std::unexpected<Error> fault(yaml_mark_t at, std::string_view what) {
    return invalid("line {}, column {}: {}", at.line + 1, at.column + 1, what);
  }

  Result<yaml_event_type_t> advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::string problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error != YAML_READER_ERROR) {
      return fault(parser_.problem_mark,
                   parser_.context != nullptr ? problem + " " + parser_.context : problem);
    }
    const auto lines = split(text_.substr(0, parser_.problem_offset), '\n');
    return fault({0, lines.size() - 1, lines.back().size()}, problem + "; save the file as UTF-8 text");
  }

  // Reads the node that starts at the current event, and stops on its last event.
  Result<Node> read_node(std::size_t depth) {
    const yaml_mark_t start = event_.start_mark;
    const auto too_deep = [&] {
      return fault(start, fmt::format("nested over {} levels deep", max_json_depth));
    };
    if (event_.type == YAML_ALIAS_EVENT) {
      const std::string_view name = yaml_text(event_.data.alias.anchor);
      const auto found = anchors_.find(name);
      if (found == anchors_.end())
        return fault(start, fmt::format("no anchor &{} ends before this alias", shorten(name, 100)));
      if (depth + found->second.height > max_json_depth) return too_deep();
      return copy(found->second, start);
    }
    const bool scalar = event_.type == YAML_SCALAR_EVENT;
    const bool sequence = event_.type == YAML_SEQUENCE_START_EVENT;
    if (!scalar && depth >= max_json_depth) return too_deep();
    const std::string anchor(yaml_text(scalar     ? event_.data.scalar.anchor
                                       : sequence ? event_.data.sequence_start.anchor
                                                  : event_.data.mapping_start.anchor));
    Node node = TRY(scalar ? read_scalar() : sequence ? read_sequence(depth) : read_mapping(depth));
    if (!anchor.empty()) anchors_.insert_or_assign(anchor, TRY(copy(node, start)));
    return node;
  }

  Result<Node> copy(const Node& node, yaml_mark_t at) {
    copied_weight_ += node.weight;
    if (copied_weight_ > max_yaml_copy_weight) return fault(at, "aliases expand to more than 32 MiB");
    return node;
  }

  [[nodiscard]] Result<Node> read_scalar() const {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    auto value = yaml_scalar_value(text, yaml_text(scalar.tag), scalar.style == YAML_PLAIN_SCALAR_STYLE);
    if (!value) return fault(event_.start_mark, value.error().message);
    return Node{*std::move(value), yaml_node_weight + text.size()};
  }

  Result<Node> read_sequence(std::size_t depth) {
    Node sequence{json::array()};
    while (TRY(advance()) != YAML_SEQUENCE_END_EVENT) {
      Node item = TRY(read_node(depth + 1));
      sequence.count(item);
      sequence.value.get_array().push_back(std::move(item.value));
    }
    return sequence;
  }

  Result<Node> read_mapping(std::size_t depth) {
    Node mapping{json::object()};
    std::set<std::string> written;  // Merged keys may be overridden; written ones may not repeat.
    while (TRY(advance()) != YAML_MAPPING_END_EVENT) {
      const yaml_mark_t start = event_.start_mark;
      const bool plain =
          event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      const Node key = TRY(read_node(depth + 1));
      if (key.value.is_structured() || key.value.is_null()) {
        return fault(start, "a key must be a string, a number or a boolean");
      }
      const std::string name = key.value.is_bool() ? to_text(key.value) : JsonView(key.value).scalar();
      TRY(advance());
      Node member = TRY(read_node(depth + 1));
      mapping.count(key);
      mapping.count(member);
      if (plain && name == "<<") {
        if (!merge(mapping.value.get_object(), member.value))
          return fault(start, "<< needs a map or a list of maps");
      } else if (written.insert(name).second) {
        mapping.value.get_object()[name] = std::move(member.value);
      } else {
        return fault(start, fmt::format("the key \"{}\" appears twice; remove one", shorten(name, 100)));
      }
    }
    return mapping;
  }

  // As in kubectl, a merge replaces the keys written above it, and the first map of a list wins.
  static bool merge(json::object& target, const json::value& source) {
    auto maps = source.is_array() ? JsonView(source).items() : std::vector<JsonView>{source};
    std::ranges::reverse(maps);
    for (const JsonView map : maps) {
      if (!map.value().is_object()) return false;
      for (const auto& member : map.object()) target[member.key()] = member.value();
    }
    return true;
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Node, std::less<>> anchors_;
  std::size_t copied_weight_ = 0;
};

// YAML 1.1 covers most JSON, but not escaped surrogate pairs, very long keys, or objects one after another.
std::optional<std::vector<json::value>> parse_json_objects(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  json::parse_options options;
  options.max_depth = max_json_depth;
  std::vector<json::value> objects;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    if (!text.starts_with('{')) return std::nullopt;
    json::stream_parser parser({}, options);
    json::error_code error;
    text.remove_prefix(parser.write_some(text.data(), text.size(), error));
    if (error || !parser.done()) return std::nullopt;
    objects.push_back(parser.release());
  }
  return objects;
}

}  // namespace

Result<std::vector<json::value>> parse_yaml(std::string_view text) {
  if (text.size() > max_yaml_bytes) return invalid("larger than the limit of 256 MiB");
  if (text.empty()) return {};
  YamlReader reader(text);
  auto documents = reader.documents();
  // In JSON these are ordinary characters. YAML takes them for line breaks, and so changes the string.
  const bool may_be_misread =
      documents && (text.contains("\u0085") || text.contains("\u2028") || text.contains("\u2029"));
  if (!reader.syntax_failed() && !may_be_misread) return documents;
  if (auto objects = parse_json_objects(text); objects && !objects->empty()) return *std::move(objects);
  // Text that is pasted from a web page has these, and they look like the spaces that YAML needs.
  if (const auto at = text.find("\u00a0"); !documents && at != std::string_view::npos) {
    documents.error().message +=
        fmt::format("; line {} has a no-break space, which YAML does not take for a space",
                    std::ranges::count(text.substr(0, at), '\n') + 1);
  }
  return documents;
}

}  // namespace refit
