#include "kube/proxy.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/text.hpp"

namespace refit::kube {
namespace {

// Every answer in these tables is that of golang.org/x/net/http/httpproxy, as Go 1.26 has it.
class Proxies : public testing::Test {
 protected:
  ~Proxies() override { clear(); }

  static void clear() {
    for (const std::string name : {"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"}) {
      unsetenv(name.c_str());
      unsetenv(lower_case(name).c_str());
    }
  }

  // `variables` are separated by semicolons.
  static std::string proxy_for(const char* server, std::string_view variables) {
    clear();
    for (const auto variable : split(variables, ';')) {
      const auto parts = split(variable, '=');
      setenv(std::string(parts.front()).c_str(), std::string(parts.back()).c_str(), 1);
    }
    return proxy_from_environment(parse_url(server).value());
  }
};

TEST_F(Proxies, AreChosenByTheVariablesThatGoReads) {
  const std::vector<std::tuple<const char*, const char*, const char*>> cases{
      {"https://api.test", "HTTPS_PROXY=http://p:1", "http://p:1"},
      {"https://api.test", "https_proxy=http://p:1", "http://p:1"},
      {"https://api.test", "HTTPS_PROXY=http://upper:1;https_proxy=http://lower:1", "http://upper:1"},
      {"https://api.test", "HTTPS_PROXY=;https_proxy=http://lower:1", "http://lower:1"},
      {"https://api.test", "HTTP_PROXY=http://p:1", ""},
      {"https://api.test", "ALL_PROXY=http://p:1;all_proxy=http://p:1", ""},
      {"http://api.test", "HTTP_PROXY=http://upper:1;http_proxy=http://lower:1", "http://upper:1"},
      {"http://api.test", "HTTPS_PROXY=http://p:1", ""},
      {"https://api.test", "HTTPS_PROXY=p:1", "http://p:1"},
      {"https://api.test", "HTTPS_PROXY=10.0.0.9:1", "http://10.0.0.9:1"},
      {"https://api.test", "HTTPS_PROXY=user:secret@p:1", "http://user:secret@p:1"},
      {"https://api.test", "HTTPS_PROXY=http://a@b.test:c@d@p:1", "http://a%40b.test:c%40d@p:1"},
      {"https://api.test", "HTTPS_PROXY=SOCKS5://p:1", "socks5://p:1"},
      {"https://api.test", "HTTPS_PROXY=https://p", "https://p"},
      {"https://api.test", "HTTPS_PROXY=p:1;no_proxy=api.test", ""},
      {"https://api.test", "HTTPS_PROXY=p:1;NO_PROXY=other.test;no_proxy=api.test", "http://p:1"},
      {"https://api.test", "HTTPS_PROXY=p:1;NO_PROXY=api.test;no_proxy=other.test", ""},
      {"http://api.test", "HTTP_PROXY=p:1;NO_PROXY=api.test:80", ""},
  };
  for (const auto& [server, variables, proxy] : cases)
    EXPECT_EQ(proxy_for(server, variables), proxy) << server << " with " << variables;
}

TEST_F(Proxies, AreBypassedWhereGoBypassesThem) {
  constexpr bool direct = true;
  constexpr bool proxied = false;
  const std::vector<std::tuple<const char*, const char*, bool>> cases{
      {"https://localhost:6443", "", direct},
      {"https://127.0.0.1:6443", "", direct},
      {"https://127.8.9.1", "", direct},
      {"https://[::1]:6443", "", direct},
      {"https://[::ffff:127.0.0.1]", "", direct},
      {"https://api.localhost", "", proxied},
      {"https://128.0.0.1", "", proxied},

      {"https://api.test", "*", direct},
      {"https://10.1.2.3", "other.test, * ,", direct},
      {"https://api.test", "*:443", proxied},
      {"https://api.test", ",, ,", proxied},
      {"https://api.test", "other.test api.test", proxied},

      {"https://API.test", "api.TEST", direct},
      {"https://a.api.test", "api.test", direct},
      {"https://myapi.test", "api.test", proxied},
      {"https://a.api.test", ".api.test", direct},
      {"https://api.test", ".api.test", proxied},
      {"https://a.b.api.test", "*.api.test", direct},
      {"https://api.test", "*.api.test", proxied},
      {"https://myapi.test", "*api.test", proxied},
      {"https://api.test.", "api.test", proxied},
      {"https://api.test", "https://api.test", proxied},
      {"https://cafe", "cafe", direct},

      {"https://api.test:6443", "api.test", direct},
      {"https://api.test:6443", "api.test:6443", direct},
      {"https://api.test:6443", "api.test:443", proxied},
      {"https://api.test", "api.test:443", direct},
      {"https://api.test:6443", "api.test:", direct},
      {"https://api.test:6443", ":6443", proxied},
      {"https://a.api.test:6443", "*.api.test:6443", direct},

      {"https://10.1.2.3:6443", "10.1.2.3", direct},
      {"https://10.1.2.3:6443", "10.1.2.3:6443", direct},
      {"https://10.1.2.3:6443", "10.1.2.3:443", proxied},
      {"https://10.1.2.3", "10.1.2.30", proxied},
      {"https://10.1.2.3", ".2.3", proxied},
      {"https://10.1.2.3", "10.1.*", proxied},
      {"https://10.1.2.3", "::ffff:10.1.2.3", direct},
      {"https://[fd00::1]:6443", "FD00:0::1", direct},
      {"https://[fd00::1]:6443", "[fd00::1]:6443", direct},
      {"https://[fd00::1]:6443", "[fd00::1]:443", proxied},
      {"https://[fd00::1]", "[fd00::1]", proxied},

      {"https://10.1.2.3", "10.0.0.0/8", direct},
      {"https://10.1.2.3", "10.1.3.9/23", direct},
      {"https://10.1.4.3", "10.1.2.0/23", proxied},
      {"https://10.1.2.3", "0.0.0.0/0", direct},
      {"https://10.1.2.3", "10.1.2.3/33", proxied},
      {"https://10.1.2.3", "10.0.0.0/", proxied},
      {"https://10.1.2.3", "10.0.0.0/8:443", proxied},
      {"https://10.1.2.3", "::/0", proxied},
      {"https://[fd00::1]", "fc00::/7", direct},
      {"https://[fd00::1]", "0.0.0.0/0", proxied},
      {"https://api.test", "0.0.0.0/0", proxied},
  };
  for (const auto& [server, exempt, is_direct] : cases) {
    EXPECT_EQ(proxy_for(server, fmt::format("HTTPS_PROXY=p:1;NO_PROXY={}", exempt)).empty(), is_direct)
        << server << " with NO_PROXY=" << exempt;
  }
}

}  // namespace
}  // namespace refit::kube
