include(binding.cmake)
parscope_bind(${CMAKE_CURRENT_SOURCE_DIR}/run.proto ${generated}/schema)

if(PARSCOPE_TESTS)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.hpp)
  list(TRANSFORM headers REPLACE ".+" "#include \"schema/\\0\"\n")
  list(JOIN headers "" headers)
  file(CONFIGURE OUTPUT ${generated}/schema/topics.hpp CONTENT "${headers}")
  add_executable(metrics_reference reference.cpp)
  target_link_libraries(metrics_reference PRIVATE parscope_options parscope::fmt)
  target_compile_options(metrics_reference PRIVATE -O0)
  set_target_properties(metrics_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  # Rewrites docs/reference. A test fails while that is due.
  set(folder ${PROJECT_SOURCE_DIR}/docs/reference)
  add_custom_target(reference COMMAND parscope --reference ${folder} COMMAND metrics_reference > ${folder}/metrics.md)
endif()
