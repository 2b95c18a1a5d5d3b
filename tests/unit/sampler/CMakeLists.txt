set(sampler ${PROJECT_SOURCE_DIR}/src/record/probes/sampler)
parscope_unit_test(sampler SOURCES sampler_test.cpp ${PROJECT_SOURCE_DIR}/src/record/channel/formula.cpp
                   ${sampler}/pace.cpp USES parscope_clock)
