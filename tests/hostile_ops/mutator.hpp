// Makes calls up, and spoils valid ones.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "hostile_call.hpp"

namespace opdock::test {

/// Every choice follows from the seed, on any platform.
class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class List>
  auto one_of(const List& list) {
    return list[below(std::size(list))];
  }

  /// With the inputs and properties that the op needs, of small sizes that often agree.
  HostileCall invented(const OpInfo& op);
  /// With one to three changes.
  HostileCall mutated(HostileCall call);

 private:
  double extreme_integer();
  double number(bool is_real);
  DType any_dtype();
  Shape small_shape(std::size_t rank, std::int64_t usual_size);
  HostileInput invented_input(DType dtype, const Shape& shape);
  Property invented_property(const PropertySpec& spec, TensorView before);

  void change(HostileCall& call);
  void change_input(HostileInput& input);
  void change_equal_sizes(HostileCall& call);
  void change_input_list(HostileCall& call);
  void change_property(HostileCall& call);

  std::mt19937_64 engine_;
};

}  // namespace opdock::test
