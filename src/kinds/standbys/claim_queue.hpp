#pragma once

#include <set>
#include <string>

#include "kinds/standbys/volume_plan.hpp"

namespace refit::standbys {

// The volumes that have a request to send, once each: the most urgent first, and of equals the one that came
// first.
class ClaimQueue {
 public:
  // One that waits already keeps its seniority.
  void put(const std::string& claim, Urgency urgency) {
    const auto known = places_.find(claim);
    const auto arrival = known != places_.end() ? known->second.arrival : ++arrivals_;
    remove(claim);
    order_.insert(places_[claim] = {urgency, arrival, claim});
  }

  void remove(const std::string& claim) {
    if (const auto place = places_.extract(claim)) order_.erase(place.mapped());
  }

  [[nodiscard]] bool empty() const { return order_.empty(); }

  [[nodiscard]] std::string take() {
    auto claim = order_.begin()->claim;
    remove(claim);
    return claim;
  }

 private:
  struct Place {
    Urgency urgency;
    std::uint64_t arrival = 0;
    std::string claim;

    bool operator<(const Place& other) const {
      return std::tie(other.urgency, arrival) < std::tie(urgency, other.arrival);
    }
  };

  planner::ByName<Place> places_;
  std::set<Place> order_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace refit::standbys
