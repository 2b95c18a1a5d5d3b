parscope_unit_test(readable_name SOURCES generated_test.cpp readable_name_test.cpp range_index_test.cpp USES parscope_symbols)

if(NOT TARGET parscope::libdw)
  parscope_unit_test(without_libdw SOURCES without_libdw_test.cpp USES parscope_symbols)
  return()
endif()

# The samples are built as programs are: optimised and without frame pointers. Only tail calls would hide a frame.
set(as_in_the_field -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls)
foreach(name sample sample_rebuilt sample_without_id)
  add_library(${name} MODULE samples/sample.cpp)
  target_compile_options(${name} PRIVATE ${as_in_the_field})
endforeach()
target_compile_options(sample_rebuilt PRIVATE -O1)
target_link_options(sample PRIVATE LINKER:--build-id)
target_link_options(sample_rebuilt PRIVATE LINKER:--build-id)
target_link_options(sample_without_id PRIVATE LINKER:--build-id=none)

enable_language(Fortran)
add_library(sample_fortran MODULE samples/sample.f90)
target_compile_options(sample_fortran PRIVATE ${as_in_the_field})

add_executable(blocked samples/blocked.c)
target_compile_options(blocked PRIVATE ${as_in_the_field})
target_link_libraries(blocked PRIVATE Threads::Threads)

parscope_unit_test(symbols SOURCES compilers_test.cpp names_test.cpp live_stacks_test.cpp
                   USES parscope_symbols ${CMAKE_DL_LIBS})
target_compile_definitions(symbols_test PRIVATE SAMPLES="${CMAKE_CURRENT_BINARY_DIR}" OBJCOPY="${CMAKE_OBJCOPY}")
add_dependencies(symbols_test sample sample_rebuilt sample_without_id sample_fortran blocked)
