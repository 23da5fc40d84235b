#include "operator/options.hpp"

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace refit::op {
namespace {

using testing::HasSubstr;

Result<Options> options_from(const StringMap& variables,
                             const std::vector<std::string_view>& arguments = {}) {
  return read_options(arguments, [&](const char* name) {
    const auto found = variables.find(name);
    return found != variables.end() ? found->second.c_str() : nullptr;
  });
}

TEST(Settings, DefaultToSkyhooks) {
  const Options options = options_from({}).value();
  EXPECT_EQ(options.settings.ns, "skyhook");
  EXPECT_EQ(options.settings.runtime_required_taint.text(), "skyhook.nvidia.com=runtime-required:NoSchedule");
  EXPECT_EQ(options.metrics_address.port, 8080);
  EXPECT_EQ(options.webhook_service, "skyhook-operator-webhook-service");
  EXPECT_TRUE(options.webhooks);
  EXPECT_FALSE(options.leader_election);
}

TEST(Settings, AFlagBeatsItsVariable) {
  const Options options =
      options_from(
          {{"NAMESPACE", ""}, {"AGENT_IMAGE", "a:1"}, {"PROBE_PORT", "[::1]:90"}, {"KUBECONFIG", "a:b"}},
          {"--namespace", "ops", "--leader-election", "--enable-webhooks=False"})
          .value();
  EXPECT_EQ(options.settings.ns, "ops");
  EXPECT_EQ(options.settings.agent_image, "a:1");
  EXPECT_EQ(options.probe_address.host, "::1");
  EXPECT_EQ(options.connection.kubeconfig, "");
  EXPECT_TRUE(options.leader_election);
  EXPECT_FALSE(options.webhooks);
}

TEST(Settings, EveryBrokenOneIsNamed) {
  const StringMap broken{{"NAMESPACE", ""},
                         {"DEFAULT_INTERVAL", "59s"},
                         {"AGENT_IMAGE", "registry:5000/no-tag"},
                         {"PAUSE_IMAGE", "pause"},
                         {"IMAGE_PULL_SECRET", "a,b"},
                         {"COPY_DIR_ROOT", "var/lib"},
                         {"REAPPLY_ON_REBOOT", "maybe"},
                         {"RUNTIME_REQUIRED_TAINT", "a=b:NoSchedule-"},
                         {"METRICS_PORT", "8080"},
                         {"PROBE_PORT", ":65536"},
                         {"WEBHOOK_SERVICE_NAME", "a,DNS:b"},
                         {"LOG_LEVEL", "loud"},
                         {"LOG_ENCODER", "xml"}};
  const std::string message = options_from(broken).error().message;
  for (const auto& [name, value] : broken) EXPECT_THAT(message, HasSubstr(name + ": "));
}

TEST(Settings, BadFlagsAreNamed) {
  EXPECT_THAT(options_from({}, {"--agent"}).error().message, HasSubstr("\"--agent\" is not a flag"));
  EXPECT_EQ(options_from({}, {"--namespace"}).error().message, "--namespace needs a value");
  EXPECT_THAT(options_from({}, {"--log-level=loud"}).error().message, HasSubstr("--log-level: "));
}

TEST(Settings, AreAllInTheManual) {
  const std::string manual = read_file(REFIT_SOURCE_DIR "/docs/operator.md", 1 << 20).value();
  const std::string help = usage();
  const auto parts = split(help, '$');
  ASSERT_GT(parts.size(), 20U);
  for (const auto part : std::span(parts).subspan(1)) {
    const std::string_view variable = part.substr(0, part.find(')'));
    EXPECT_TRUE(manual.contains(fmt::format("`{}`", variable))) << variable;
  }
}

}  // namespace
}  // namespace refit::op
