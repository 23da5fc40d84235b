#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/files.hpp"

namespace refit::authoring {

struct Change {
  enum class Kind { Added, Modified, Removed };

  Kind kind = Kind::Added;
  std::string path;  // From the root. A directory's ends in a slash.
};

// The type, mode and content of everything below a root. No link is followed, and times play no part.
class Snapshot {
 public:
  using Filter = std::function<bool(const std::string& path)>;

  // What `earlier` has read is not read again unless it has been touched.
  [[nodiscard]] static Result<Snapshot> take(const agent::Path& root, const Filter& is_left_out,
                                             const Snapshot& earlier);

  [[nodiscard]] std::vector<Change> changes_since(const Snapshot& earlier) const;

 private:
  struct Item {
    std::string stamp;  // Differs whenever the inode has been written to.
    std::string description;
  };

  std::map<std::string, Item> items_;
};

}  // namespace refit::authoring
