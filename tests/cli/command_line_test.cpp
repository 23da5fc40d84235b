#include "base/file.hpp"
#include "base/release.hpp"
#include "plugin_fixture.hpp"

namespace refit::cli {
namespace {

TEST_F(Plugin, FlagsMayStandAnywhereAndInAnySpelling) {
  add_node("a", {"tuning 1.0 config complete"});
  const std::string expected = run("node list --skyhook demo -o json").out;
  ASSERT_THAT(expected, HasSubstr(R"("nodeName": "a")"));
  for (const char* line :
       {"--skyhook demo -o json node list", "node --skyhook=demo list -ojson",
        "-o=JSON node list --skyhook demo --namespace=", "node list --output=json --skyhook demo"}) {
    EXPECT_EQ(run(line).out, expected) << line;
  }
}

TEST_F(Plugin, ABadCommandLineFailsWithOneLineAndReachesNoCluster) {
  for (const auto& [line, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"nodes", R"(unknown command "nodes")"},
           {"node drain a", R"(unknown command "drain")"},
           {"node status --colour", "unknown flag --colour"},
           {"node status --version", "unknown flag --version"},
           {"node ignore a -y", "unknown flag -y"},
           {"node list", "--skyhook NAME is required"},
           {"node list --skyhook", "--skyhook"},
           {"pause", "name a Skyhook, or else pass --all"},
           {"resume demo --all", "name a Skyhook, or else pass --all"},
           {"disable", "takes SKYHOOK, but got 0"},
           {"disable a b", "takes SKYHOOK, but got 2"},
           {"pause demo -o xml", R"(invalid output format "xml")"},
           {"pause demo --dry-run=perhaps", "dry-run"},
           {"reset demo -y --package=", "--package is empty"},
           {"reset  -y", "an argument is empty"},
           {"version --timeout soon", "is not a duration"},
           {"package logs tuning --skyhook demo --tail some", "invalid --tail"},
           {"completion csh", "no completion"}}) {
    const Ran ran = run(line);
    EXPECT_EQ(ran.code, 1) << line;
    EXPECT_THAT(ran.err, HasSubstr(message)) << line;
    EXPECT_EQ(std::ranges::count(ran.out + ran.err, '\n'), 1) << line;
    EXPECT_FALSE(connected_with) << line;
  }
}

TEST_F(Plugin, ConnectionFlagsArePassedOnAsTyped) {
  run("node status --context prod -s https://example.com --as-group a,b --as-group [c] "
      "--insecure-skip-tls-verify");
  ASSERT_TRUE(connected_with);
  EXPECT_EQ(connected_with->context, "prod");
  EXPECT_EQ(connected_with->server, "https://example.com");
  EXPECT_THAT(connected_with->as_groups, testing::ElementsAre("a,b", "[c]"));
  EXPECT_TRUE(connected_with->insecure_skip_tls_verify);
}

TEST_F(Plugin, EveryCommandHasHelpAndIsInTheManual) {
  const std::string manual = read_file(REFIT_SOURCE_DIR "/docs/commands.md", 1 << 20).value();
  for (const Command& command : commands().subspan(1)) {
    const Ran ran = run(fmt::format("{} --help", command.path));
    EXPECT_THAT(ran.out, HasSubstr(fmt::format("Usage: kubectl refit {}", command.path)));
    EXPECT_EQ(run(fmt::format("help {}", command.path)).out, ran.out);
    EXPECT_THAT(manual, HasSubstr(fmt::format("`{}", command.path)));
    for (const Flag& flag : command.flags) EXPECT_THAT(manual, HasSubstr(fmt::format("--{}", flag.name)));
  }
}

TEST_F(Plugin, CompletesCommandsFlagsAndTheirValues) {
  EXPECT_EQ(run("__complete re").out, "resume\nreset\n:4\n");
  EXPECT_EQ(run("__complete -n x dp ").out, "reset\n:4\n");
  EXPECT_EQ(run("__complete node list --sk").out, "--skyhook\n:4\n");
  EXPECT_EQ(run("__complete package rerun --stage ").out, "apply\nconfig\ninterrupt\npost-interrupt\n:4\n");
  EXPECT_EQ(run("__complete --kubeconfig ").out, ":0\n");
}

TEST_F(Plugin, VersionPrefersOurOperatorAndElseReadsUpstreamsImageTag) {
  const std::string plugin = fmt::format("Refit plugin:\t{}\n", release_version());
  EXPECT_EQ(run("version --client-only").out, plugin);
  EXPECT_FALSE(connected_with);
  EXPECT_EQ(run("version").out,
            plugin + "Refit operator:\tunknown (no operator Deployment in any namespace)\n");

  world.apply(R"({apiVersion: apps/v1, kind: Deployment,
    metadata: {name: a, namespace: ops, labels: {control-plane: controller-manager}},
    spec: {template: {spec: {containers: [{image: "proxy:latest"}, {image: "example.com:5000/skyhook:v0.15.0@sha256:00"}]}}}})");
  EXPECT_EQ(run("version").out, plugin + "Skyhook operator:\tv0.15.0\n");

  world.apply(R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: ops, labels: {
    app.kubernetes.io/part-of: refit, app.kubernetes.io/component: operator, app.kubernetes.io/version: v9}}})");
  EXPECT_EQ(run("version").out, plugin + "Refit operator:\tv9\n");
  EXPECT_EQ(yaml(run("version -o json").out),
            json::value({{"plugin", release_version()}, {"operator", "v9"}}));
  EXPECT_THAT(run("--version").out, testing::StartsWith("Refit plugin: "));
  EXPECT_THAT(run("version -n other").out, HasSubstr(R"(no operator Deployment in namespace "other")"));
}

TEST_F(Plugin, VersionGivesUpOnASilentServerAndStillSucceeds) {
  inject_at("deployments", {.delay = 1h});
  const Ran ran = run("version --timeout 3s");
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out, HasSubstr("did not answer in time"));
  EXPECT_EQ(world.clock().elapsed(), 3s);
}

}  // namespace
}  // namespace refit::cli
