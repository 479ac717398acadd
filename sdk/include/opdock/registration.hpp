// For a plugin of several source files, in which each file registers its own ops:
//
//   // cube.cpp
//   OPDOCK_REGISTER(cube, registry) {
//     registry.op("acme.cube", "x^3").elementwise([](auto x) { return x * x * x; });
//   }
//
//   // plugin.cpp
//   OPDOCK_PLUGIN("acme", "1.0.0", registry) { opdock::run_registrations(registry); }
#pragma once

#include <opdock/plugin.hpp>
#include <string_view>

namespace opdock {

namespace detail {

/// A node of a list that is sorted by name, so that the order does not depend on the linker. It is
/// hidden, so each shared object has its own list.
struct __attribute__((visibility("hidden"))) Registration {
  Registration(const char* block_name, void (*block)(Registry&)) noexcept
      : name(block_name), run(block) {
    Registration** place = &first;
    while (*place != nullptr && (*place)->name < name) {
      place = &(*place)->next;
    }
    next = *place;
    *place = this;
  }

  inline static Registration* first = nullptr;
  std::string_view name;
  void (*run)(Registry&);
  Registration* next;
};

}  // namespace detail

/// Runs every OPDOCK_REGISTER block of this shared object, in the order of their names.
__attribute__((visibility("hidden"))) inline void run_registrations(Registry& registry) {
  for (const auto* block = detail::Registration::first; block != nullptr; block = block->next) {
    block->run(registry);
  }
}

}  // namespace opdock

/// The block that follows adds ops, or anything else, to `registry`. `name` is an identifier that
/// is unique within the plugin. Compile the file into the plugin itself, since a linker drops the
/// files of a static library to which nothing refers.
// NOLINTBEGIN(bugprone-macro-parentheses): `registry` is a parameter's name.
#define OPDOCK_REGISTER(name, registry)                                                            \
  [[gnu::cold]] static void opdock_register_##name(::opdock::Registry& registry);                  \
  static ::opdock::detail::Registration opdock_registration_##name(#name, opdock_register_##name); \
  static void opdock_register_##name(::opdock::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
