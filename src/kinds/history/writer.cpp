#include "kinds/history/writer.hpp"

#include "base/log.hpp"

namespace refit::history {
namespace {

constexpr std::size_t most_waiting_entries = 2000;

}  // namespace

void Writer::add(json::object entry) {
  // A node's own kubelet can write its trail, and so make an entry of any size.
  for (const char* bulk : {"evicted", "versions", "work"}) {
    if (to_text(entry).size() >= Page::max_bytes) entry.erase(bulk);
  }
  if (waiting_.size() >= most_waiting_entries)
    return log::warn("the history cannot be written, and loses {}", to_text(entry));
  waiting_.push_back(to_text(entry) + "\n");
}

void Writer::step(const engine::Done& done) { latest_ ? write_page(done) : read_pages(done); }

void Writer::read_pages(const engine::Done& done) {
  versions_.clear();
  const auto newest = std::make_shared<Page>();
  listing_ = kube::list(
      manager_.transport, Page::query(manager_.cluster.settings.ns),
      [this, newest](JsonView item) {
        const auto identity = model::Identity::from_json(item);
        versions_[identity.name] = identity.resource_version;
        auto page = Page::from_json(item);
        if (page && page->name() == identity.name && page->number >= newest->number)
          *newest = std::move(*page);
      },
      [this, newest, done](const Result<std::string>& listed) {
        if (!listed) return done(about("cannot read the history", Result<>(std::unexpected(listed.error()))));
        // A write whose answer was lost may have been stored.
        std::erase_if(waiting_, [&](const std::string& line) { return newest->visits.contains(line); });
        latest_ = std::move(*newest);
        waiting_.empty() ? done({}) : write_page(done);
      });
}

void Writer::write_page(const engine::Done& done) {
  Page page = *std::exchange(latest_, std::nullopt);
  const auto has_room = [&](const std::string& line) {
    return page.visits.size() + line.size() <= Page::max_bytes;
  };
  if (!has_room(waiting_.front())) page = {page.number + 1};
  std::ptrdiff_t taken = 0;
  for (; taken < std::ssize(waiting_) && has_room(waiting_[taken]); ++taken) page.visits += waiting_[taken];
  const auto& ns = manager_.cluster.settings.ns;
  auto manifest = page.manifest(ns);
  const auto version = model::value_of(versions_, page.name());
  if (!version.empty()) object_at(manifest, {"metadata"})["resourceVersion"] = version;
  auto request = version.empty() ? kube::create(kube::config_maps.collection_path(ns), std::move(manifest))
                                 : kube::update(kube::config_maps.path(ns, page.name()), std::move(manifest));
  manager_.executor.send(std::move(request), [=, this](const Result<kube::Response>& answer) {
    const auto stored = about("cannot write the history", kube::body_of(answer));
    if (!stored) {
      log::warn("{}", stored.error().message);
      // Even a conflict must wait, as its cause may be a ConfigMap that only has a page's name.
      return done(fail(ErrorKind::Unavailable, "{}", stored.error().message));
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + taken);
    versions_[page.name()] = model::Identity::from_json(*stored).resource_version;
    latest_ = page;
    done({});
  });
}

}  // namespace refit::history
