#pragma once

#include <deque>

#include "engine/manager.hpp"
#include "kinds/history/api/page.hpp"

namespace refit::history {

// Appends entries to the latest page. No node waits for it.
class Writer {
 public:
  explicit Writer(engine::Manager& manager) : manager_(manager) {}

  void add(json::object entry);
  [[nodiscard]] bool is_idle() const { return waiting_.empty(); }
  // One request: for the pages if they are not known, or else with all that waits and fits.
  void step(const engine::Done& done);

 private:
  void read_pages(const engine::Done& done);
  void write_page(const engine::Done& done);

  engine::Manager& manager_;
  std::deque<std::string> waiting_;
  std::optional<Page> latest_;
  StringMap versions_;  // Of the pages' ConfigMaps, by name.
  std::unique_ptr<kube::Call> listing_;
};

}  // namespace refit::history
