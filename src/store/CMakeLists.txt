parscope_library(format FOLDERS format USES parscope_error parscope::protozero parscope::xxhash parscope::zstd)
target_compile_definitions(parscope_format PUBLIC PARSCOPE_VERSION="${PROJECT_VERSION}")
parscope_library(model FOLDERS model USES parscope_format parscope_loops parscope_symbols)
