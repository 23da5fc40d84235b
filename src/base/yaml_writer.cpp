#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace refit {
namespace {

// Wider than parse_yaml's rules, since other readers also know dates and base 60.
bool could_read_as_another_type(std::string_view text) {
  static const RE2 form(
      R"((?i)|~|null|y|n|yes|no|on|off|true|false|<<|=|[-+]?\.(inf|nan)|[-+]?_*0_*[xob][0-9a-f_]+|)"
      R"([-+.0-9][0-9_:]*\.?[0-9_]*(e[-+_]*[0-9_]+)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t ].*)?)");
  return RE2::FullMatch(std::string(text), form);
}

class YamlWriter {
 public:
  explicit YamlWriter(std::string& output) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(
        &emitter_,
        [](void* text, unsigned char* bytes, std::size_t count) {
          static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), count);
          return 1;
        },
        &output);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  void write_document(const json::value& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, /*implicit=*/1));
    write(value);
    emit(yaml_document_end_event_initialize(&event_, /*implicit=*/1));
    yaml_emitter_flush(&emitter_);
  }

 private:
  void write(JsonView view) {
    const json::value& value = view.value();
    if (value.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      auto members = view.members();
      std::ranges::sort(members, {}, &decltype(members)::value_type::first);
      for (const auto& [key, member] : members) {
        write_string(key);
        write(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_array()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const JsonView item : view.array()) write(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      write_string(view.text());
    } else {
      emit(scalar_event(value.is_number() ? view.scalar() : to_text(value), YAML_PLAIN_SCALAR_STYLE));
    }
  }

  // libyaml falls back to quotes by itself where the syntax needs them, and refuses what is not UTF-8.
  void write_string(std::string_view text) {
    const auto style = could_read_as_another_type(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                       : text.contains('\n')            ? YAML_LITERAL_SCALAR_STYLE
                                                        : YAML_PLAIN_SCALAR_STYLE;
    emit(scalar_event(std::string(text), style) != 0 ? 1 : scalar_event(printable(text), style));
  }

  int scalar_event(const std::string& text, yaml_scalar_style_t style) {
    return yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                        reinterpret_cast<const yaml_char_t*>(text.data()),
                                        static_cast<int>(text.size()), 1, 1, style);
  }

  void emit(int initialized) {
    invariant(initialized != 0 && yaml_emitter_emit(&emitter_, &event_) != 0, "libyaml accepts our events");
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
};

}  // namespace

std::string to_yaml(const json::value& value) {
  std::string text;
  YamlWriter(text).write_document(value);
  return text;
}

}  // namespace refit
