#include "kube/url.hpp"

#include <curl/curl.h>

#include <memory>

namespace refit::kube {

Result<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), &curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME);
  if (code != CURLUE_OK) return invalid("not a URL ({})", curl_url_strerror(code));
  const auto part = [&](CURLUPart which) {
    char* found = nullptr;
    curl_url_get(parsed.get(), which, &found, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owned(found, &curl_free);
    return std::string(found != nullptr ? found : "");
  };
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH)};
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

}  // namespace refit::kube
