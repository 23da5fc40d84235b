// Each script only asks the plugin itself, in the protocol that kubectl uses for its plugins: a candidate a
// line, then ":4", or ":0" to complete a file name.

#include "cli/commands.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view bash_script = R"sh(_kubectl_refit() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default ;;
      :*) ;;
      *) COMPREPLY+=("$line") ;;
    esac
  done < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -F _kubectl_refit kubectl-refit kubectl-skyhook kubectl-nodewright
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef kubectl-refit kubectl-skyhook kubectl-nodewright
_kubectl_refit() {
  local -a lines
  lines=("${(@f)$("${words[1]}" __complete "${(@)words[2,CURRENT]}")}")
  if [[ ${lines[-1]} == :0 ]]; then _files; else compadd -- "${(@)lines[1,-2]}"; fi
}
compdef _kubectl_refit kubectl-refit kubectl-skyhook kubectl-nodewright
)sh";

constexpr std::string_view fish_script = R"sh(function __kubectl_refit
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] __complete $words[2..-1] "$current")
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v -- ':*' $lines
    end
end
complete -c kubectl-refit -f -a '(__kubectl_refit)'
complete -c kubectl-skyhook -f -a '(__kubectl_refit)'
complete -c kubectl-nodewright -f -a '(__kubectl_refit)'
)sh";

constexpr std::string_view powershell_script =
    R"sh(Register-ArgumentCompleter -Native -CommandName kubectl-refit, kubectl-skyhook, kubectl-nodewright -ScriptBlock {
    param($current, $ast, $cursor)
    $program, $words = $ast.CommandElements | Where-Object { $_.Extent.StartOffset -lt $cursor } |
        ForEach-Object { $_.Extent.Text }
    $words = @($words | Where-Object { $_ })
    if (-not $current) { $words += '' }
    & $program __complete @words | Where-Object { $_ -notlike ':*' }
}
)sh";

const std::map<std::string_view, std::string_view> scripts{
    {"bash", bash_script}, {"fish", fish_script}, {"powershell", powershell_script}, {"zsh", zsh_script}};

std::vector<std::string> candidates(const Located& located, std::string_view current) {
  if (const Flag* flag = located.awaiting_value) return {flag->choices.begin(), flag->choices.end()};
  std::vector<std::string> found;
  if (current.starts_with('-')) {
    for (const auto flags : {std::span<const Flag>(located.command->flags), global_flags()}) {
      for (const Flag& flag : flags) found.push_back(fmt::format("--{}", flag.name));
    }
  } else if (located.command->run == run_completion) {
    for (const auto& [shell, script] : scripts) found.emplace_back(shell);
  } else {
    for (const Command* command : subcommands(*located.command)) found.emplace_back(last_word(*command));
  }
  return found;
}

}  // namespace

std::string complete(std::span<const std::string> words) {
  const std::string current = words.empty() ? "" : words.back();
  const Located located = locate_command(words.first(words.empty() ? 0 : words.size() - 1));
  const auto wanted = located.awaiting_value != nullptr ? located.awaiting_value->value
                      : current.starts_with('-')        ? ""
                                                        : located.command->usage;
  if (wanted == "FILE" || wanted == "DIR") return ":0\n";
  std::string text;
  for (const std::string& candidate : candidates(located, current)) {
    if (candidate.starts_with(current)) text += candidate + "\n";
  }
  return text + ":4\n";
}

Result<> run_completion(Context& context) {
  const auto script = scripts.find(context.argument(0));
  if (script == scripts.end()) {
    return invalid(R"(no completion for "{}": use bash, zsh, fish or powershell)", context.argument(0));
  }
  context.write(script->second);
  return {};
}

}  // namespace refit::cli
