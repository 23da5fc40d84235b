#include "base/release.hpp"

namespace refit {

std::string_view release_version() { return REFIT_VERSION; }

}  // namespace refit
