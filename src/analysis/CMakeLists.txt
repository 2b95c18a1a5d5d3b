parscope_library(table FOLDERS table USES parscope_error parscope::json)

# Tables and rules declare themselves, so all their objects are linked, whether or not they are referred to.
add_library(parscope_analysis INTERFACE)
function(parscope_topic name)
  add_library(parscope_${name}_part OBJECT ${ARGN})
  target_link_libraries(parscope_${name}_part PRIVATE parscope_model parscope_table)
  parscope_compile_in_batches(parscope_${name}_part)
  target_link_libraries(parscope_analysis INTERFACE $<TARGET_OBJECTS:parscope_${name}_part>)
  add_dependencies(parscope_analysis parscope_${name}_part)
endfunction()

# These work by the event or by the sample.
file(GLOB hot CONFIGURE_DEPENDS mpi/waiting/*.cpp mpi/cache/*.cpp mpi/deadlock.cpp mpi/wait_for_graph.cpp mpi/rank_set.cpp
     mpi/events.cpp code/profile.cpp overview/overview.cpp)

# The analysis cache and the stored summary bear a hash of all the code that can decide their content, so that no other
# build's are used.
set(root ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE sealed CONFIGURE_DEPENDS RELATIVE ${root} ${root}/schema/* ${root}/store/* ${root}/analysis/*
     ${root}/report/text/* ${root}/record/symbols/* ${root}/record/loops/*)
list(FILTER sealed INCLUDE REGEX "/[a-z0-9_]+\\.(cpp|hpp|def|proto|cmake)$")
list(TRANSFORM sealed PREPEND ${root}/ OUTPUT_VARIABLE sealed_paths)
set(hash_file ${generated}/source_hash.cpp)
add_custom_command(OUTPUT ${hash_file} DEPENDS ${sealed_paths} WORKING_DIRECTORY ${root} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${hash_file} "-DSOURCES=${sealed}"
                           -P analysis/mpi/cache/source_hash.cmake)
parscope_topic(source_hash ${hash_file})

parscope_topic(waiting ${hot})
# The topics use the same templates, so several make one batch.
function(parscope_cold_topics name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(REMOVE_ITEM sources ${hot})
  parscope_topic(${name} ${sources})
  target_compile_options(parscope_${name}_part PRIVATE ${for_cold_code})
  set_target_properties(parscope_${name}_part PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endfunction()
parscope_cold_topics(job . overview mpi io)
parscope_cold_topics(program code regions memory selection)
parscope_cold_topics(machine system threads gpu steps)
target_link_libraries(parscope_analysis INTERFACE parscope_model parscope_table Threads::Threads)

parscope_library(comparison COLD FOLDERS compare USES parscope_model parscope_table)
