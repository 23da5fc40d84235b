#pragma once

#include "base/encoding.hpp"
#include "base/host_command.hpp"
#include "node.hpp"

namespace refit::agent::test {

using host::Outcome;

struct Answer : host::CommandResult {
  std::string log;  // The pod's.
};

// Asks the agent for the commands of one task.
class Commands : public OnANode {
 protected:
  [[nodiscard]] std::vector<std::string> arguments_for(std::string_view command) const {
    json::value whole = request;
    whole.as_object()["command"] = parse_json(command).value();
    return {"command", "/root", base64_encode(to_text(whole))};
  }

  // The same attempt as before.
  [[nodiscard]] Answer ask_again(std::string_view command) const {
    const Finished finished = agent(arguments_for(command));
    const auto result = host::CommandResult::parse(termination_message());
    EXPECT_TRUE(result) << "the agent exited " << finished.code << ": " << finished.err;
    Answer answer{result.value_or(host::CommandResult{Outcome::NotStarted}), finished.out + finished.err};
    EXPECT_EQ(finished.code == 0, answer.outcome == Outcome::Succeeded);
    EXPECT_LT(termination_message().size(), 4096);
    return answer;
  }

  // The task's next command.
  [[nodiscard]] Answer ask(std::string_view command) {
    request["index"] = request["index"].as_int64() + 1;
    return ask_again(command);
  }

  [[nodiscard]] static std::string exec(const host::Argv& argv, const StringMap& env = {}) {
    return to_text(host::Command{host::Exec{argv, env}}.to_json());
  }
  [[nodiscard]] static std::string shell(const std::string& script) { return exec({"sh", "-c", script}); }
  [[nodiscard]] fs::path journal(std::string_view path) const {
    return host("/var/lib/refit/commands") / path;
  }

  // Wherever the agent is killed, a second attempt leaves the host as an undisturbed first one does.
  void expect_to_survive_any_kill(
      const std::string& command, const std::function<void()>& meanwhile = [] {}) {
    const auto without_journal = [](StringMap files) {
      std::erase_if(files, [](const auto& file) { return file.first.starts_with("/var/lib/refit"); });
      for (auto& [name, content] : files) {
        if (const auto mark = content.find("task/1/2"); mark != std::string::npos) content[mark + 7] = '1';
      }
      return files;
    };
    const StringMap expected = without_journal(undisturbed([&] { std::ignore = ask_again(command); }));
    kill_at_each_write([&] { std::ignore = agent(arguments_for(command)); },
                       [&] {
                         meanwhile();
                         Answer answer = ask_again(command);
                         request["attempt"] = 2;
                         if (answer.outcome == Outcome::Interrupted) answer = ask_again(command);
                         request["attempt"] = 1;
                         EXPECT_EQ(answer.outcome, Outcome::Succeeded) << answer.message;
                         EXPECT_EQ(without_journal(host_files()), expected);
                       });
  }

  json::object request{{"task", "task"}, {"index", 1}, {"attempt", 1}, {"timeoutSeconds", 100}};
};

inline void PrintTo(const Answer& answer, std::ostream* out) { *out << answer.text(); }

MATCHER(Succeeds, "") { return arg.outcome == Outcome::Succeeded; }
MATCHER_P2(EndsAs, outcome, words, "") { return arg.outcome == outcome && arg.message.contains(words); }
MATCHER_P(FailsWith, words, "") {
  return arg.outcome == Outcome::ExecutionError && arg.message.contains(words);
}

}  // namespace refit::agent::test
