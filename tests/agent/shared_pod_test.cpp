// A command that shares its pod.

#include <thread>

#include "base/visit.hpp"
#include "commands.hpp"

namespace refit::agent::test {
namespace {

class SharedCommand : public Commands {
 protected:
  void SetUp() override {
    Commands::SetUp();
    if (!IsSkipped()) new_pod();
  }

  void new_pod() const {
    fs::remove_all(container(visit::marks_folder));
    write(mark("command"), "");
    write(container(visit::control_folder) / visit::closed_file, "");
  }
  void close() const { write(container(visit::control_folder) / visit::closed_file, "true"); }
  [[nodiscard]] fs::path mark(std::string_view name) const { return container(visit::marks_folder) / name; }
  [[nodiscard]] bool passed_the_turn_on() const { return fs::exists(mark(part.name)); }

  [[nodiscard]] Finished start(std::string_view command) const {
    auto arguments = arguments_for(command);
    arguments.insert(arguments.end() - 1, part.text());
    return agent(arguments);
  }
  [[nodiscard]] Answer serve(std::string_view command) const {
    const Finished finished = start(command);
    EXPECT_EQ(finished.code == 0, passed_the_turn_on());
    return {host::CommandResult::parse(termination_message()).value(), finished.out + finished.err};
  }

  const std::string work = shell("echo work >>/trace; echo said");
  visit::Part part{
      .visit = "v", .name = "command-2", .task = "command", .after = {"command"}, .message_bytes = 2457};
};

TEST_F(SharedCommand, ItWaitsInSilenceForTheOneBeforeAndItsTimeBeginsThen) {
  fs::remove(mark("command"));
  request["timeoutSeconds"] = 1;
  const std::jthread before([&] {
    std::this_thread::sleep_for(1200ms);
    EXPECT_FALSE(fs::exists(journal("task/lock")));
    write(host("/trace"), "first\n");
    write(mark("command"), "");
  });
  const Answer answer = serve(work);
  EXPECT_THAT(answer, Succeeds());
  EXPECT_EQ(answer.log, "said\n");
  EXPECT_EQ(trace(), "first\nwork\n");
  EXPECT_TRUE(passed_the_turn_on());
}

TEST_F(SharedCommand, AFailureDoesNotPassTheTurnOnNorDoesItsReplay) {
  for (int pod = 0; pod < 2; ++pod) {
    new_pod();
    EXPECT_EQ(serve(shell("echo work >>/trace; exit 3")).exit_code, 3);
    EXPECT_FALSE(passed_the_turn_on());
  }
  EXPECT_EQ(trace(), "work\n");
}

TEST_F(SharedCommand, InAClosedPodItDoesNotBeginAndCanBeAskedForAgain) {
  close();
  EXPECT_EQ(serve(work).outcome, Outcome::NotStarted);
  new_pod();
  fs::remove(mark("command"));
  {
    const std::jthread closer([&] {
      std::this_thread::sleep_for(100ms);
      close();
    });
    EXPECT_EQ(serve(work).outcome, Outcome::NotStarted);
  }
  EXPECT_FALSE(passed_the_turn_on());
  EXPECT_THAT(ask_again(work), Succeeds());
  EXPECT_EQ(trace(), "work\n");
}

TEST_F(SharedCommand, ItDoesNotBeginInAnotherBoot) {
  boot("second", 1);
  request["orderedAtBoot"] = "first";
  EXPECT_EQ(serve(work).outcome, Outcome::NotStarted);
  EXPECT_FALSE(passed_the_turn_on());
  EXPECT_EQ(trace(), "");
}

TEST_F(SharedCommand, WhatAPodOfItsOwnHasDoneIsNotRepeated) {
  ASSERT_THAT(ask_again(work), Succeeds());
  EXPECT_EQ(serve(work).output, "said\n");
  EXPECT_TRUE(passed_the_turn_on());
  EXPECT_EQ(trace(), "work\n");
}

TEST_F(SharedCommand, ItsResultFitsItsShareWhateverItHolds) {
  const std::string quotes(2000, '"');
  const Answer answer = serve(exec({"sh", "-c", "echo $0$0 end; exit 1", quotes}));
  EXPECT_LE(std::ssize(termination_message()), part.message_bytes);
  EXPECT_THAT(answer.output, testing::EndsWith("\" end\n"));

  const host::CommandResult worst{.argv = {quotes}, .output = quotes, .message = quotes, .warning = quotes};
  EXPECT_LE(worst.text(2457).size(), 2457);
  EXPECT_TRUE(host::CommandResult::parse(worst.text(2457)));
}

TEST_F(SharedCommand, KilledAtAnyWriteItRunsAtMostOnceAndPassesTheTurnOnOnlyAfterItsAnswer) {
  kill_at_each_write(
      [&] {
        new_pod();
        std::ignore = start(work);
      },
      [&] {
        if (passed_the_turn_on()) {
          EXPECT_THAT(termination_message(), HasSubstr("Succeeded"));
        }
        new_pod();
        const Answer answer = serve(work);
        EXPECT_THAT(answer.outcome, testing::AnyOf(Outcome::Succeeded, Outcome::Interrupted));
        EXPECT_EQ(passed_the_turn_on(), answer.outcome == Outcome::Succeeded);
        EXPECT_THAT(trace(), testing::AnyOf("work\n", ""));
      });
}

}  // namespace
}  // namespace refit::agent::test
