#include "../base/property.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "kinds/packages/api/package_record.hpp"
#include "model/hold.hpp"
#include "model/names.hpp"
#include "objects.hpp"

namespace refit::packages {
namespace {

using namespace model;

using test::any_awkward_text;
using test::any_below;

bool any_flag() { return any_below(2) == 0; }
Instant any_time() { return Instant(any_below(2'000'000'000) * 1s); }
std::optional<Instant> maybe_time() { return any_flag() ? std::optional(any_time()) : std::nullopt; }
StringMap any_map() { return any_flag() ? StringMap{} : StringMap{{any_awkward_text(), any_awkward_text()}}; }

template <typename Enum>
Enum any_case() {
  return static_cast<Enum>(any_below(static_cast<int>(spellings<Enum>.size())));
}

TEST(Records, AHoldReadsBackAsItWasWritten) {
  test::expect_always([] {
    Hold hold{.since = any_time(),
              .foreign_cordon = any_flag(),
              .was_ready = any_flag(),
              .uncounted = any_flag(),
              .disturbed = any_flag(),
              .evicting = any_flag(),
              .undo = any_map(),
              .labels = any_map(),
              .labels_before = any_map(),
              .volumes = {any_awkward_text()},
              .unmounting_since = maybe_time(),
              .boot_id = any_awkward_text(),
              .prior_marks = {any_awkward_text()},
              .prior_ailments = {any_awkward_text()},
              .daemon_sets = {any_awkward_text()},
              .containers = any_map(),
              .workloads = {{any_awkward_text(), any_below(3)}},
              .soak_until = maybe_time()};
    const std::array<HoldPhase, 4> phases{Holding{}, Releasing{any_time()}, Soaking{any_time(), any_time()},
                                          GivenUp{any_time()}};
    hold.phase = phases.at(any_below(4));
    if (any_flag()) hold.waiting = {any_case<WaitReason>(), any_awkward_text()};
    for (int count = any_below(3); count > 0; --count) {
      hold.holders.push_back({.id = {any_awkward_text(), any_awkward_text(), any_awkward_text()},
                              .mode = any_case<HoldMode>(),
                              .since = any_time(),
                              .evicting_since = maybe_time(),
                              .disturbed = any_flag(),
                              .boot_id = any_awkward_text(),
                              .done = any_flag()});
    }
    return Hold::of({{std::string(own::hold), hold.text()}}).value() == hold;
  });
}

TEST(Records, AHoldOfAnotherVersionIsAnErrorAndNotAnEmptyOne) {
  EXPECT_FALSE(Hold::of({}).value().has_value());
  for (const auto* text : {"", "{", "{}", R"({"version":2})"}) {
    EXPECT_FALSE(Hold::of({{std::string(own::hold), text}}).has_value()) << text;
  }
}

TEST(Records, APackageRecordReadsBackAsItWasWritten) {
  test::expect_always([] {
    PackageRecord record{.started = any_flag(),
                         .boot_id = any_awkward_text(),
                         .expects_reboot = any_flag(),
                         .reason = any_awkward_text(),
                         .message = any_awkward_text()};
    if (any_flag()) record.pick = Pick{any_time(), any_below(3)};
    for (int count = any_below(3); count > 0; --count) {
      record.packages[any_awkward_text()] = {.config = any_flag() ? std::optional(any_map()) : std::nullopt,
                                             .changed_keys = {any_awkward_text()},
                                             .owes_own_interrupt = any_flag(),
                                             .owes_post_interrupt = any_flag(),
                                             .interrupt_id = any_awkward_text(),
                                             .interrupting = any_flag(),
                                             .ordered_at_boot = any_awkward_text(),
                                             .stuck_since = maybe_time(),
                                             .displaced = any_flag()};
    }
    return PackageRecord::of({{own::package_record("demo"), record.text()}}, "demo") == record;
  });
}

TEST(Records, TellWhichVersionIsInstalled) {
  using enum InstalledVersion::Kind;
  NodeState state;
  PackageRecord record;
  const auto after = [&](const std::string& version, Stage stage, State outcome) {
    state[entry_key("aa", version)] = {.name = "aa", .version = version, .stage = stage, .state = outcome};
    return installed_version(state, record, "aa");
  };
  EXPECT_EQ(after("2.0.0", Stage::Apply, State::InProgress), InstalledVersion{Unknown});
  EXPECT_EQ(installed_version(state, record, "bb"), InstalledVersion{None});
  EXPECT_EQ(after("2.0.0", Stage::Config, State::Complete), (InstalledVersion{Known, "2.0.0"}));
  EXPECT_EQ(after("1.0.0", Stage::Config, State::Erroring), (InstalledVersion{Known, "1.0.0"}));
  EXPECT_EQ(after("3.0.0", Stage::Upgrade, State::Erroring), InstalledVersion{Unknown});
  EXPECT_EQ(after("3.0.0", Stage::UninstallInterrupt, State::InProgress), InstalledVersion{None});

  state.erase("aa|3.0.0");
  record.packages["aa|1.0.0"].displaced = true;
  EXPECT_EQ(installed_version(state, record, "aa"), (InstalledVersion{Known, "2.0.0"}));
  record.packages["aa|2.0.0"].displaced = true;
  EXPECT_EQ(installed_version(state, record, "aa"), InstalledVersion{Unknown});
}

TEST(Records, ANodeStateReadsBackAsItWasWritten) {
  test::expect_always([] {
    NodeState state;
    for (int count = any_below(4); count > 0; --count) {
      state[entry_key(any_awkward_text(), any_awkward_text())] = {
          any_awkward_text(), any_awkward_text(), any_awkward_text(), any_awkward_text(),
          any_case<Stage>(),  any_case<State>(),  any_below(3)};
    }
    return parse_node_state(to_text(node_state_to_json(state))).value() == state;
  });
}

TEST(Records, AreUnreadablePastTheDepthLimit) {
  for (const std::size_t depth : {max_json_depth, max_json_depth + 1}) {
    const auto record = [&](std::string_view known, std::size_t around) {
      return fmt::format(R"({},"more":{}{}{})", known, std::string(depth - around, '['),
                         std::string(depth - around, ']'), std::string(around, '}'));
    };
    const bool readable = depth == max_json_depth;
    EXPECT_EQ(parse_node_state(record(R"({"a":{"stage":"apply")", 2)).has_value(), readable);
    EXPECT_EQ(Hold::of({{std::string(own::hold), record(R"({"version":1)", 1)}}).has_value(), readable);
    EXPECT_EQ(PackageRecord::of({{own::package_record("a"), record(R"({"started":true)", 1)}}, "a").started,
              readable);
  }
}

TEST(Records, ANodeStateIsWrittenInSkyhooksOrder) {
  const NodeState state{{"bb|1", {"bb", "1", "", "", Stage::Apply, State::Erroring, 3}},
                        {"aa|2", {"aa", "2", "i", "sha256:ab", Stage::PostInterrupt, State::Complete, 0}}};
  EXPECT_EQ(
      to_text(node_state_to_json(state)),
      R"({"aa|2":{"name":"aa","version":"2","image":"i","containerSHA":"sha256:ab","stage":"post-interrupt","state":"complete"},)"
      R"("bb|1":{"name":"bb","version":"1","image":"","stage":"apply","state":"erroring","restarts":3}})");
}

TEST(Records, ANodeStateWithAWrongTypeIsMalformedAndOneWithMoreMembersIsNot) {
  for (const auto* text : {"null", "{}", R"({"k":{"stage":"apply","state":"complete","more":[]}})"}) {
    EXPECT_TRUE(parse_node_state(text).has_value()) << text;
  }
  for (const auto* text : {"", "[]", R"({"k":1})", R"({"k":{"stage":"apply","name":1}})",
                           R"({"k":{"stage":"apply","restarts":"1"}})"}) {
    EXPECT_FALSE(parse_node_state(text).has_value()) << text;
  }
}

}  // namespace
}  // namespace refit::packages
