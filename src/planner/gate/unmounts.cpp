#include <algorithm>

#include "planner/gate/gate_pass.hpp"

namespace refit::gate {
namespace {

constexpr Duration unmount_patience = 2min;

planner::Names volumes_of(const planner::Cluster& cluster, const Pods& pods) {
  planner::Names names;
  for (const auto* pod : pods) {
    for (const auto& claim : pod->claims) {
      const auto* volume = cluster.volume_of(claim);
      if (volume != nullptr && !volume->driver.empty() && !pod->finished())
        names.insert(model::unique_volume_name(volume->handle, volume->driver));
    }
  }
  return names;
}

}  // namespace

void note_volumes(const planner::Cluster& cluster, const Pods& leaving, model::Hold& hold) {
  auto names = volumes_of(cluster, leaving);
  names.insert(hold.volumes.begin(), hold.volumes.end());
  hold.volumes.assign(names.begin(), names.end());
  if (!leaving.empty()) hold.unmounting_since.reset();
}

std::optional<Wait> await_unmounts(planner::NodePass& pass, const model::HolderId& holder,
                                   model::Hold& hold) {
  if (hold.volumes.empty()) return std::nullopt;
  const auto still_needed = volumes_of(pass.cluster, pass.pods());
  const auto mounted = std::ranges::find_if(hold.volumes, [&](const std::string& name) {
    return !still_needed.contains(name) && std::ranges::count(pass.stored.volumes_in_use, name) > 0;
  });
  if (mounted != hold.volumes.end()) {
    if (!hold.unmounting_since) hold.unmounting_since = std::chrono::floor<std::chrono::seconds>(pass.now);
    const auto end = *hold.unmounting_since + unmount_patience;
    auto cause = fmt::format("volume {} of a pod that has left is still mounted", *mounted);
    if (!pass.reached(end)) return Wait{Reason::VolumesInUse, std::move(cause), end};
    pass.warn(holder, model::name_of(Reason::VolumesInUse),
              fmt::format("after {}, {}, and the work goes on", format_duration(unmount_patience), cause));
  }
  hold.volumes.clear();
  hold.unmounting_since.reset();
  return std::nullopt;
}

}  // namespace refit::gate
