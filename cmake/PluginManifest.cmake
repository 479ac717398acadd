# lib/opdock/plugins.manifest lists the names that each built-in plugin provides, so that a runtime
# opens only those that it needs. A plugin that it does not list, by build ID, is opened at once.

get_property(plugins GLOBAL PROPERTY OPDOCK_BUILTIN_PLUGINS)
foreach(plugin IN LISTS plugins)
  target_link_options(${plugin} PRIVATE LINKER:--build-id)
  list(APPEND plugin_files $<TARGET_FILE:${plugin}>)
endforeach()

set(manifest ${PROJECT_BINARY_DIR}/lib/opdock/plugins.manifest)
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT ${manifest} COMMAND opdock_write_manifest ${manifest} ${plugin_files}
                     DEPENDS opdock_write_manifest ${plugins} VERBATIM)
  add_custom_target(opdock_manifest ALL DEPENDS ${manifest})
  install(FILES ${manifest} DESTINATION lib/opdock)
endif()

# A build folder of an earlier release holds plugins that are gone, whose ops would clash.
file(READ plugins/successors.yaml successors)
string(REGEX MATCHALL "\n[a-z0-9_]+:" earlier_plugins "${successors}")
list(TRANSFORM earlier_plugins REPLACE "[\n:]" "")
list(REMOVE_ITEM earlier_plugins ${plugins})
foreach(plugin IN LISTS earlier_plugins)
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/opdock/plugins/${plugin}.so)
endforeach()
