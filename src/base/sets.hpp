#pragma once

namespace refit {

// Inserts the item, or erases it.
template <typename Set>
void set_membership(Set& set, const typename Set::key_type& item, bool member) {
  if (member) {
    set.insert(item);
  } else {
    set.erase(item);
  }
}

}  // namespace refit
