#include <cstdio>
#include <opdock/arrays.hpp>
#include <opdock/weights.hpp>

int main() try {
  opdock::write_weights("one.safetensors", {{"one", opdock::Tensor::of(1.0F)}});
  opdock::write_npz("one.npz", opdock::read_weights("one.safetensors"));
  return opdock::read_npz("one.npz").at("one").scalar<float>() == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
