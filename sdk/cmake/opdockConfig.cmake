# find_package(opdock) defines:
#   opdock::sdk           the headers that a plugin needs
#   opdock::core          libopdock, for a program that runs models; it brings the toolkit too
#   opdock::toolkit       libopdock_toolkit: array and weights files, fine-tuning, comparison
#   opdock::c             libopdock_c, the C API
#   opdock::cli           the `opdock` command
#   opdock_add_plugin()   see OpdockPlugin.cmake
# Every path starts from this file, so it serves a build tree and an install that was moved.

include(${CMAKE_CURRENT_LIST_DIR}/OpdockPlugin.cmake)

function(_opdock_import_targets)
  # Where /lib links to /usr/lib, this file is also found under the wrong prefix.
  get_filename_component(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" REALPATH)
  get_filename_component(prefix "${folder}/../../.." ABSOLUTE)

  add_library(opdock::sdk INTERFACE IMPORTED)
  target_include_directories(opdock::sdk INTERFACE "${prefix}/include")
  # A project in C alone has no C++ compiler to ask for a standard.
  target_compile_features(opdock::sdk INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")

  add_library(opdock::core SHARED IMPORTED)
  set_target_properties(opdock::core PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libopdock.so"
                                                IMPORTED_SONAME libopdock.so)
  # A program that calls nothing of the toolkit does not load it.
  target_link_libraries(opdock::core INTERFACE opdock::sdk "-Wl,--push-state,--as-needed"
                                               "${prefix}/lib/libopdock_toolkit.so" "-Wl,--pop-state")

  add_library(opdock::toolkit SHARED IMPORTED)
  set_target_properties(
    opdock::toolkit PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libopdock_toolkit.so"
                               IMPORTED_SONAME libopdock_toolkit.so)
  target_link_libraries(opdock::toolkit INTERFACE opdock::core)

  add_library(opdock::c SHARED IMPORTED)
  set_target_properties(opdock::c PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libopdock_c.so"
                                             IMPORTED_SONAME libopdock_c.so)
  target_include_directories(opdock::c INTERFACE "${prefix}/include")

  add_executable(opdock::cli IMPORTED)
  set_target_properties(opdock::cli PROPERTIES IMPORTED_LOCATION "${prefix}/bin/opdock")
endfunction()

if(NOT TARGET opdock::sdk)
  _opdock_import_targets()
endif()
