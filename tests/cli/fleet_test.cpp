#include <unistd.h>

#include "base/file.hpp"
#include "cli/output.hpp"
#include "fleet_fixture.hpp"

namespace refit::cli {
namespace {

using testing::AllOf;
using Fleet = FleetPlugin;

TEST_F(Fleet, StatusSaysFirstWhatNeedsAPersonAndItsExitCodeSaysSoToo) {
  set_policy("maxUnavailable: 2, windows: [{start: '00:00', end: '06:00'}]");
  add_pod("bare", "a");
  operate(20min);
  hold("b");
  operate(20s);
  const Ran ran = run("status");
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(
      ran.out,
      testing::StartsWith(named(
          "3 nodes: 2 in service, 1 held\n\nNeeds a person:\n  Skyhook/demo: IrreplaceablePod on a\n")));
  EXPECT_THAT(ran.out, AllOf(HasSubstr("    Remedy: Wait for the pod to end"),
                             HasSubstr("open until Thu 2026-01-01 06:00 UTC"), HasSubstr("Held nodes:")));
  world.remove(kube::pods, "default/bare");
  operate(1h);
  const Ran later = run("status");
  EXPECT_EQ(later.code, 0);
  EXPECT_THAT(later.out, HasSubstr("Nothing needs a person.\nNo work is in progress.\n"));
  EXPECT_EQ(link.writes(), 0);
}

TEST_F(Fleet, StatusStaysOneScreenInALargeFleetAndNamesAnInvalidPolicy) {
  for (int index = 0; index < 200; ++index) add_machine(fmt::format("n{}", index), "z");
  operate(20s);
  set_policy("drain: {onTimeout: Evict}");
  const Ran ran = run("status");
  EXPECT_LT(split(ran.out, '\n').size(), 45);
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("MaintenancePolicy/fleet: InvalidSpec"), HasSubstr("more; -o wide shows all")));
  EXPECT_EQ(JsonView(parse_json(run("status -o json").out).value())["nodes"].array().size(), 203);
}

TEST_F(Fleet, ASnapshotShowsWhatTheClusterDoes) {
  set_policy("maxUnavailable: 1");
  operate(1h);
  hold("b");
  operate(1min);
  std::string text;
  for (const auto& resource :
       {rollouts, sim::maintenance_policies, sim::node_holds, kube::nodes, kube::pods}) {
    for (const sim::Object& object : world.list(resource)) text += "---\n" + to_yaml(object.view().value());
  }
  for (const std::string command : {"status", "inventory"})
    EXPECT_EQ(run(command + " --snapshot " + saved(text)).out, run(command).out);
}

TEST_F(Fleet, InventoryMakesTheOddNodesStandOut) {
  operate(1h);
  for (const char* node : {"a", "b", "c"})
    world.patch(kube::nodes, node,
                fmt::format("status: {{nodeInfo: {{kernelVersion: 6.{}.0-k}}}}", node[0] == 'b' ? 2 : 1),
                sim::Part::Status);
  const auto table = run("inventory").out;
  EXPECT_THAT(table, AllOf(testing::ContainsRegex("kernel +6.1.0-k +2 +-\n"),
                           testing::ContainsRegex("kernel +6.2.0-k +1 +b\n"),
                           testing::ContainsRegex("demo/driver +2.0 +3 +-\n")));
  EXPECT_THAT(run("inventory -l kubernetes.io/hostname=b").out, Not(HasSubstr("6.1.0")));
  EXPECT_THAT(run("inventory -o csv").out,
              AllOf(testing::StartsWith(R"("node","demo/driver","demo/tuning","kernel")"),
                    HasSubstr(R"("b","'2.0","'1.0","6.2.0-k")")));
  EXPECT_THAT(run("status -o csv").err, HasSubstr("invalid output format"));
}

TEST(Csv, UsersTextStaysText) {
  EXPECT_EQ(render_csv_row({"=1+1", " @x", "-2", "1.10", "a;=b", "say \"hi\",\nthen\r", "v1.2", ""}),
            R"("'=1+1","' @x","'-2","'1.10","a;'=b","say ""hi"",)"
            "\n"
            R"(then\x0d","v1.2","")"
            "\r\n");
}

TEST_F(Fleet, HistoryTellsOfVisitsThatAreOverAndOfOneThatIsUnderWay) {
  annotate("demo", "refit.dev/changed-by", "ada\x1b[2J", rollouts);
  add_pod("web", "a", "ReplicaSet");
  operate(3h);
  hold("b");
  operate(1min);
  EXPECT_THAT(run("history a").out, AllOf(HasSubstr("a: Succeeded\n"), HasSubstr("/demo, by ada\\x1b[2J\n"),
                                          HasSubstr("demo/driver none -> 2.0\n"),
                                          HasSubstr("with 1 reboot\n"), HasSubstr("Evicted:  default/web")));
  const auto recent = run("history --since 1h").out;
  EXPECT_THAT(recent,
              AllOf(testing::ContainsRegex("b +NodeHold/repair .* UnderWay"), Not(HasSubstr("Succeeded"))));
  EXPECT_THAT(run("history z").out, HasSubstr(R"(there is no node "z")"));
  EXPECT_THAT(run("history --since yesterday").err, HasSubstr("--since: \"yesterday\" is not a duration"));
  world.patch(kube::config_maps, "skyhook/refit-history-000", "metadata: {labels: {refit.dev/history: '2'}}");
  EXPECT_THAT(run("history").err, HasSubstr("refit-history-000 has been edited, or is of a later release"));
}

TEST_F(Fleet, ARackIsHeldAndReleasedByOneCommandEach) {
  world.remove(rollouts, "demo");
  add_machine("a2", "a");
  operate(1s);
  EXPECT_THAT(run("node hold -l topology.kubernetes.io/zone=a --reason power", "n\n").out,
              Not(HasSubstr("Asked")));
  EXPECT_EQ(run("node hold -l topology.kubernetes.io/zone=a --reason power -y").code, 0);
  EXPECT_TRUE(world.node("a").cordoned() && world.node("a2").cordoned() && !world.node("b").cordoned());
  world.remove(kube::nodes, "a2");
  EXPECT_EQ(run("node release a.* -y").code, 0);
  EXPECT_THAT(world.list(sim::node_holds), testing::IsEmpty());
  EXPECT_THAT(run("node hold --reason power").err, HasSubstr("choose the nodes"));
}

TEST_F(Fleet, PlanWritesOneFileInWhichNoNameIsMarkup) {
  set_policy("blackouts: [{from: '2025-12-01T00:00:00Z', until: '2026-01-01T01:00:00Z'}]");
  world.apply(own_object("MaintenancePolicy", "odd", "nodeSelector: {matchLabels: {a: '</script>'}}"));
  const auto path = std::filesystem::path(testing::TempDir()) / fmt::format("plan-{}.html", getpid());
  const Ran ran = run(fmt::format("plan --html {}", path.string()));
  const auto page = read_file(path, 1 << 20).value();
  std::filesystem::remove(path);
  EXPECT_THAT(ran.out + ran.err, HasSubstr("</script>"));
  EXPECT_THAT(page, AllOf(HasSubstr(R"("closed":[{"from")"), HasSubstr("function drawTimeline"),
                          HasSubstr(R"(\u003c/script>)")));
  EXPECT_THAT(run("plan --html /no/such/folder/plan.html").err, HasSubstr("--html: cannot write"));
}

}  // namespace
}  // namespace refit::cli
