#pragma once

#include <vector>

#include "base/setting.hpp"
#include "model/settings.hpp"

namespace refit::model {

// How each member of `target` is named and read: by the operator, and by the plugin from its Deployment.
[[nodiscard]] std::vector<setting::Setting> setting_table(Settings& target);

}  // namespace refit::model
