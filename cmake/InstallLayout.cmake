# What an install holds besides its binaries. The build tree gets the same layout, mostly by links,
# so that it serves as a prefix too.

include(CMakePackageConfigHelpers)

# Puts files or folders of the source tree in `destination`, a folder under the prefix.
function(opdock_provide destination)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/${destination}/${name} SYMBOLIC)
    if(IS_DIRECTORY ${path})
      install(DIRECTORY ${path} DESTINATION ${destination} REGEX "/(build|__pycache__)$" EXCLUDE)
    else()
      install(FILES ${path} DESTINATION ${destination})
    endif()
  endforeach()
endfunction()

function(opdock_provide_data)
  file(GLOB headers CONFIGURE_DEPENDS sdk/include/opdock/* core/include/opdock/*
       toolkit/include/opdock/* bindings/c/include/opdock/*)
  opdock_provide(include/opdock ${headers})
  opdock_provide(lib/opdock plugins/successors.yaml)

  # The docs, configs and examples lie as they do in the source, so the links between them hold.
  file(GLOB configs CONFIGURE_DEPENDS configs/*.yaml)
  opdock_provide(share/opdock configs/mappings README.md CHANGELOG.md docs)
  opdock_provide(share/opdock/configs ${configs})
  opdock_provide(share/opdock/examples examples/digits examples/c examples/go examples/java)
  opdock_provide(share/opdock/sdk sdk/examples sdk/template)
endfunction()

function(opdock_provide_cmake_package)
  set(folder ${PROJECT_BINARY_DIR}/lib/cmake/opdock)
  # These are copies, since the package finds its prefix from its real path.
  foreach(name opdockConfig.cmake OpdockPlugin.cmake plugin.map)
    configure_file(sdk/cmake/${name} ${folder}/${name} COPYONLY)
  endforeach()
  write_basic_package_version_file(${folder}/opdockConfigVersion.cmake
                                   COMPATIBILITY SameMajorVersion)
  install(DIRECTORY ${folder} DESTINATION lib/cmake)
endfunction()

function(opdock_provide_pkg_config)
  foreach(name opdock.pc opdock-sdk.pc)
    configure_file(sdk/cmake/${name}.in lib/pkgconfig/${name} @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name} DESTINATION lib/pkgconfig)
  endforeach()
endfunction()

opdock_provide_data()
opdock_provide_cmake_package()
opdock_provide_pkg_config()
