# Compiler settings and the output layout, for everything in this tree.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Parsing the standard headers is most of the cost of compiling or linting one file, so files are
# compiled in batches. Names in anonymous namespaces must therefore be unique within a target.
option(CMAKE_UNITY_BUILD "Compile source files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8)

find_program(OPDOCK_CCACHE ccache)
if(OPDOCK_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${OPDOCK_CCACHE})
endif()

# -O2 with loop vectorisation runs as fast as -O3 here and compiles sooner. Integer tensors wrap on
# overflow, as NumPy's do, and nothing reads errno after a math function.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wshadow -fwrapv -fno-math-errno -fno-trapping-math
                    -ftree-vectorize)
if(OPDOCK_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these falsely in inlined code of its own library (GCC bugs 105329 and 105562).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
else()
  # Clang 19 reports this within GCC 12's std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(OPDOCK_SANITIZE)
  # One build serves the tests and the fuzzers. Plugins get the sanitizers' runtime from the program.
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
                      -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-sanitize=vptr,function
                      -fsanitize-coverage=inline-8bit-counters,pc-table)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

if(OPDOCK_SANITIZE_THREADS)
  add_compile_options(-O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

# Sets `variable` to the .cpp files of a folder.
function(opdock_sources variable folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Installs a program or library, and links it as it will be installed. CMake would otherwise pad its
# run path with empty entries, and the loader reads each of those as the working directory.
function(opdock_install target destination)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()

# A plugin that ships with opdock, from the .cpp files of a folder.
function(opdock_builtin_plugin name folder)
  opdock_sources(sources ${folder})
  opdock_add_plugin(${name} ${sources})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY
                                                            ${PROJECT_BINARY_DIR}/lib/opdock/plugins)
  opdock_install(${name} lib/opdock/plugins)
  set_property(GLOBAL APPEND PROPERTY OPDOCK_BUILTIN_PLUGINS ${name})
endfunction()
