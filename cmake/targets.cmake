# frazil_layer(NAME [USES layer...] [LINKS library...] [SOURCES generated...])
#
# Makes the library frazil_NAME from the current folder. A layer may include only the layers that
# it names in USES, and those that they use.
function(frazil_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS;SOURCES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(frazil_${name} STATIC ${sources} ${layer_SOURCES})
  target_link_libraries(frazil_${name} PUBLIC frazil_options PRIVATE ${layer_LINKS})

  set(visible ${name})
  foreach(used IN LISTS layer_USES)
    target_link_libraries(frazil_${name} PUBLIC frazil_${used})
    get_target_property(inherited frazil_${used} FRAZIL_VISIBLE_LAYERS)
    list(APPEND visible ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set_target_properties(frazil_${name} PROPERTIES FRAZIL_VISIBLE_LAYERS "${visible}")

  list(JOIN visible "|" allowed)
  foreach(source IN LISTS sources)
    file(STRINGS "${source}" includes REGEX "^#include \"[a-z_]+/")
    list(FILTER includes EXCLUDE REGEX "\"(frazil|${allowed})/")
    if(includes)
      message(SEND_ERROR "${source} reaches outside its layers (${allowed}): ${includes}")
    endif()
  endforeach()
endfunction()

# frazil_tests(NAME [UNREGISTERED] [LINKS library...])
#
# Makes build/bin/NAME_tests from the current folder. ctest runs it unless it is UNREGISTERED.
function(frazil_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "UNREGISTERED" "" "LINKS")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  # Tests spend their time in the library, so optimizing them only slows the build.
  target_compile_options(${name}_tests PRIVATE -O0 -g0)
  target_link_libraries(${name}_tests PRIVATE ${tests_LINKS} GTest::gmock GTest::gtest_main rapidcheck)
  if(tests_UNREGISTERED)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=20260901")
endfunction()

# Adds each of the given folders that has a CMakeLists.txt.
function(frazil_add_folders)
  foreach(folder IN LISTS ARGN)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()
