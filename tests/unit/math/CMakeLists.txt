set(src ${PROJECT_SOURCE_DIR}/src)
parscope_unit_test(math SOURCES math_test.cpp ${src}/record/probes/math/routine.cpp ${src}/record/probes/math/symbol.cpp
                   ${src}/record/runtime/trampoline.cpp ${src}/record/runtime/unwind/readable.cpp
                   ${src}/record/runtime/mappings.cpp ${arch}/trampoline.cpp)
