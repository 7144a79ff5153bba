# Defines the targets Lanework::shared and Lanework::static.
get_filename_component(_lanework_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET Lanework::shared)
  add_library(Lanework::shared SHARED IMPORTED)
  set_target_properties(Lanework::shared PROPERTIES
    IMPORTED_LOCATION "${_lanework_prefix}/lib/liblanework.so.0"
    IMPORTED_SONAME liblanework.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_lanework_prefix}/include")

  add_library(Lanework::static STATIC IMPORTED)
  set_target_properties(Lanework::static PROPERTIES
    IMPORTED_LOCATION "${_lanework_prefix}/lib/liblanework.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanework_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
endif()

unset(_lanework_prefix)
