#include "cli/feed.hpp"

namespace refit::cli {

Result<Feed::News> Feed::news() {
  if (!watch_) {
    listed_ = false;
    error_.reset();
    watch_ = kube::watch(cluster_, cluster_.clock(), query_, *this);
  }
  TRY(cluster_.wait_until([this] { return listed_ || error_; }));
  if (error_) return std::unexpected(*error_);
  return std::exchange(news_, {});
}

void Feed::list_begin() {
  news_ = {.is_list = true};
  listed_ = false;
}

void Feed::list_end(std::string_view /*resource_version*/) {
  listed_ = true;
  cluster_.wake();
}

void Feed::changed(JsonView object) { news_.changes[object["metadata"]["uid"].string()] = {object.value()}; }

void Feed::deleted(JsonView object) {
  news_.changes[object["metadata"]["uid"].string()] = {object.value(), true};
}

void Feed::failed(const Error& error) {
  // A list that expires between its pages is begun again.
  if (!listed_ && error.kind == ErrorKind::Conflict) return;
  if (!listed_) error_ = error;
  watch_.reset();
  cluster_.wake();
}

}  // namespace refit::cli
