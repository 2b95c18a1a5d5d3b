# A plug-in fits one GCC. This builds it for the compiler at hand, if that can be done, and keeps the sources, from which
# `parscope flags` builds it for others.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB headers CONFIGURE_DEPENDS *.hpp)
foreach(file IN LISTS sources headers)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/parscope/record/instrument/${name} COPYONLY)
endforeach()
install(FILES ${sources} ${headers} DESTINATION share/parscope/record/instrument)

function(parscope_compiler_plug_in target name)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "")
  parscope_install_privately(${target})
endfunction()

parscope_compiler_plug_in(parscope_any_compiler parscope_any any_compiler.c)
target_link_libraries(parscope_any_compiler PRIVATE ${CMAKE_DL_LIBS})

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_DISABLE_FIND_PACKAGE_gcc_plugin)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=plugin OUTPUT_VARIABLE gcc_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(gmp_INCLUDE_DIR gmp.h)
endif()
if(EXISTS ${gcc_folder}/include/gcc-plugin.h AND gmp_INCLUDE_DIR)
  parscope_compiler_plug_in(parscope_gcc_plug_in parscope ${sources})
  target_link_libraries(parscope_gcc_plug_in PRIVATE parscope_options)
  target_include_directories(parscope_gcc_plug_in SYSTEM PRIVATE ${gcc_folder}/include ${gmp_INCLUDE_DIR})
  target_compile_options(parscope_gcc_plug_in PRIVATE -fno-rtti -O1)
  set_target_properties(parscope_gcc_plug_in PROPERTIES CXX_STANDARD 14 CXX_EXTENSIONS ON UNITY_BUILD ${PARSCOPE_UNITY})
else()
  message(STATUS "parscope: GCC's plug-in headers were not found (Debian: gcc-N-plugin-dev), so `parscope flags` "
                 "will build the plug-in when it is first needed")
endif()
