if(OPDOCK_SANITIZE)
  return()
endif()

add_test(NAME debian_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/debian_package
                                     ${PROJECT_BINARY_DIR} ${CMAKE_CPACK_COMMAND})
set_tests_properties(debian_package PROPERTIES SKIP_RETURN_CODE 77)
