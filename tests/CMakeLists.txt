# Tests whose tools are absent are left out, so that a plain build needs none of them.
pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
file(GLOB c_tests CONFIGURE_DEPENDS c/*_test.c)
foreach(source IN LISTS c_tests)
  get_filename_component(name ${source} NAME_WE)
  if(CMOCKA_FOUND)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE onset_numerics PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

function(add_spec name spec)
  add_test(NAME ${name} COMMAND onset tests/run.lua ${spec} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
                       "ONSET_SANITIZE=${ONSET_SANITIZE};${ARGN}")
endfunction()

file(GLOB specs CONFIGURE_DEPENDS spec/*_spec.lua)
foreach(spec IN LISTS specs)
  get_filename_component(name ${spec} NAME_WE)
  add_spec(${name} ${spec})
  # The specs that lean hardest on the vector kernels also run on the narrower instruction sets.
  if(name MATCHES "^(random_programs|detector|particles|simulate|rng)_spec$")
    add_spec(${name}_portable ${spec} ONSET_ISA=portable)
    add_spec(${name}_avx2 ${spec} ONSET_ISA=avx2)
  endif()
endforeach()
