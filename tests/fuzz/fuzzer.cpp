// What libFuzzer calls. REFIT_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>
#include <random>

#include "base/json.hpp"
#include "base/text.hpp"
#include "targets.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace refit::fuzz {
namespace {

Target chosen_target() {
  const char* name = std::getenv("REFIT_FUZZ_TARGET");
  const auto found = targets().find(name != nullptr ? name : "");
  invariant(found != targets().end(), "REFIT_FUZZ_TARGET names a folder of tests/fuzz/seeds");
  return found->second;
}

void collect_values(json::value& value, std::vector<json::value*>& all) {
  all.push_back(&value);
  if (auto* array = value.if_array()) {
    for (json::value& item : *array) collect_values(item, all);
  } else if (auto* object = value.if_object()) {
    for (auto& member : *object) collect_values(member.value(), all);
  }
}

std::string mutated_text(std::string text) {
  const std::size_t size = text.size();
  text.resize(2 * size + 16);
  text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
  return text;
}

void mutate_one_value(json::value& document, std::minstd_rand& random) {
  static const json::value oddities =
      parse_json(R"([null,true,false,0,-1,0.5,2147483648,9223372036854775807,-9223372036854775808,"",[],{}])")
          .value();
  std::vector<json::value*> all;
  collect_values(document, all);
  json::value& value = *all[random() % all.size()];
  json::value other =
      random() % 2 == 0 ? *all[random() % all.size()] : oddities.at(random() % oddities.as_array().size());
  if (value.is_primitive() && !value.is_string()) {
    value = random() % 2 == 0 ? parse_json(mutated_text(to_text(value))).value_or(other) : other;
  } else if (random() % 4 == 0) {
    value = std::move(other);
  } else if (value.is_string()) {
    value = mutated_text(JsonView(value).string());
  } else if (auto* array = value.if_array()) {
    array->push_back(array->empty() ? other : json::value(array->front()));
  } else if (json::object& object = value.as_object(); !object.empty()) {
    const json::key_value_pair member = object.begin()[random() % object.size()];
    if (random() % 2 == 0) object.erase(member.key());
    if (random() % 2 == 0) object[mutated_text(member.key())] = member.value();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const Target target = chosen_target();
  target({data, size});
  return 0;
}

// A changed byte mostly breaks JSON's syntax, and so tests little but Boost.JSON. Where the input or a line
// of it is JSON, one of its values is usually changed instead.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view input(data, size);
  const auto lines = split(input, '\n');
  for (const std::string_view part : {input, lines[random() % lines.size()]}) {
    auto document = parse_json(part);
    if (!document || !document->is_structured() || random() % 4 == 0) continue;
    mutate_one_value(*document, random);
    return std::string(input)
        .replace(part.data() - data, part.size(), to_text(*document))
        .copy(data, max_size);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

}  // namespace refit::fuzz
