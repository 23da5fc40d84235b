#include "kinds/all/kinds.hpp"

#include <array>

namespace refit {

// Each is in its controller.cpp.
// clang-format off
namespace packages { engine::Kind kind(); }
namespace holds { engine::Kind kind(); }
namespace operations { engine::Kind kind(); }
namespace daemonsets { engine::Kind kind(); }
namespace standbys { engine::Kind kind(); }
namespace triggers { engine::Kind kind(); }
namespace release { engine::Kind kind(); }
namespace notices { engine::Kind kind(); }
namespace history { engine::Kind kind(); }
// clang-format on

engine::Kinds kinds::all() {
  static const std::array list{packages::kind(),   holds::kind(),    operations::kind(),
                               daemonsets::kind(), standbys::kind(), triggers::kind(),
                               release::kind(),    notices::kind(),  history::kind()};
  return list;
}

}  // namespace refit
