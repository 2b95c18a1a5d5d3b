# Two libraries that differ only in a constant, so that one can be loaded exactly where the other was.
foreach(number 1 2)
  add_library(unwind_twin${number} MODULE twin.c)
  target_compile_definitions(unwind_twin${number} PRIVATE NUMBER=${number})
endforeach()

add_library(unwind_bound_lazily MODULE bound_lazily.c)
target_link_options(unwind_bound_lazily PRIVATE LINKER:-z,lazy)

add_library(unwind_odd_frames OBJECT odd_frames.c)
target_compile_options(unwind_odd_frames PRIVATE -O2 -fomit-frame-pointer -fno-builtin -fno-inline)

set(runtime ${PROJECT_SOURCE_DIR}/src/record/runtime)
set_source_files_properties(${runtime}/trampoline.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
parscope_unit_test(unwind SOURCES modules_test.cpp tables_test.cpp trampoline_test.cpp unwind_test.cpp
                   ${runtime}/frame_shape.cpp ${runtime}/trampoline.cpp ${arch}/trampoline.cpp
                   USES parscope_unwind parscope_clock unwind_odd_frames Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(unwind_test PRIVATE FIRST_TWIN="$<TARGET_FILE:unwind_twin1>"
                           SECOND_TWIN="$<TARGET_FILE:unwind_twin2>" BOUND_LAZILY="$<TARGET_FILE:unwind_bound_lazily>")
add_dependencies(unwind_test unwind_twin1 unwind_twin2 unwind_bound_lazily)
