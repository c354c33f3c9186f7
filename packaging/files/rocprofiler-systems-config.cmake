# The user API of rocprof-sys, under the names that ROCm Systems Profiler gives it.

get_filename_component(_rocprofsys_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(rocprofiler-systems_INCLUDE_DIRS "${_rocprofsys_prefix}/include")
set(rocprofiler-systems_LIBRARIES rocprofiler-systems::rocprofiler-systems-user-library)

if(NOT TARGET ${rocprofiler-systems_LIBRARIES})
  add_library(${rocprofiler-systems_LIBRARIES} SHARED IMPORTED)
  set_target_properties(${rocprofiler-systems_LIBRARIES} PROPERTIES
    IMPORTED_LOCATION "${_rocprofsys_prefix}/lib/librocprof-sys-user.so.1"
    IMPORTED_SONAME librocprof-sys-user.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${rocprofiler-systems_INCLUDE_DIRS}")
  add_library(rocprofiler-systems::rocprofiler-systems INTERFACE IMPORTED)
  set_target_properties(rocprofiler-systems::rocprofiler-systems PROPERTIES
    INTERFACE_LINK_LIBRARIES ${rocprofiler-systems_LIBRARIES})
endif()
unset(_rocprofsys_prefix)

foreach(_rocprofsys_component IN LISTS rocprofiler-systems_FIND_COMPONENTS)
  if(_rocprofsys_component MATCHES "^user(-library)?$")
    set(rocprofiler-systems_${_rocprofsys_component}_FOUND TRUE)
  elseif(rocprofiler-systems_FIND_REQUIRED_${_rocprofsys_component})
    set(rocprofiler-systems_FOUND FALSE)
    set(rocprofiler-systems_NOT_FOUND_MESSAGE
      "There is no component '${_rocprofsys_component}'; the only one is 'user'.")
  endif()
endforeach()
