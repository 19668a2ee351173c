#pragma once

#include "program/program.h"

namespace pmucheck {

// Changes to a program, which all name steps by their first places.
class Rewrite {
 public:
  explicit Rewrite(const Program& program);

  // From now on, steps are named by their places in an Ordering with these.
  void go_by(std::vector<int> places) { written_at_ = std::move(places); }

  Step& step(int index) { return place(index).step; }
  template <typename T>
  T& operation(int index) {
    return step(index).get<T>();
  }
  void drop(int index) { place(index).is_dropped = true; }
  // Neither puts the same steps there twice.
  void put_before(int index, const std::vector<Step>& steps);
  void put_after(int index, const std::vector<Step>& steps);

  // Steps that no longer make sense are left out. Nothing comes between the two of a race.
  Program result() const;

 private:
  struct Place {
    Step step;
    bool is_dropped = false;
    std::vector<Step> before;
    std::vector<Step> after;
  };

  Place& place(int index) { return places_[written_at_.empty() ? index : written_at_[index]]; }

  std::vector<Place> places_;
  std::vector<int> written_at_;
};

}  // namespace pmucheck
