# opdock_add_plugin(<name> <source>...) builds <name>.so, which exports only its entry point and
# links nothing of opdock.
function(opdock_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE opdock::sdk)
  set_target_properties(
    ${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                       VISIBILITY_INLINES_HIDDEN ON)
  # A copy, since CMake garbles a $ of the install's path in a link option. LINKER: would split the
  # path at commas.
  set(exports "${CMAKE_BINARY_DIR}/opdock_plugin.map")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map" "${exports}" COPYONLY)
  target_link_options(${name} PRIVATE "LINKER:--as-needed"
                      "SHELL:-Xlinker \"--version-script=${exports}\"")

  # A shared libc++ would get half of its exception handling from the host's libstdc++, and
  # std::exception_ptr then corrupts the heap. Clang's flag stands for either library.
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    include(CheckCXXSymbolExists)
    check_cxx_symbol_exists(_LIBCPP_VERSION cstddef OPDOCK_USES_LIBCXX)
    if(OPDOCK_USES_LIBCXX)
      target_link_options(${name} PRIVATE $<$<LINK_LANGUAGE:CXX>:-static-libstdc++>)
    endif()
  endif()
endfunction()
