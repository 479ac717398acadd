if(NOT TARGET opdock_python)
  return()
endif()
get_target_property(interpreter opdock_python OPDOCK_INTERPRETER)

# Each against_PEER.py is the test differential_PEER. Status 77 says that its peer is absent.
file(GLOB programs CONFIGURE_DEPENDS against_*.py)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  string(REPLACE against_ differential_ name ${name})
  add_test(NAME ${name} COMMAND ${interpreter} -B ${program})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                       "PYTHONPATH=${PROJECT_BINARY_DIR}/python;ORT_DISABLE_TELEMETRY=1")
endforeach()
