parscope_preloaded(mpi_abis abi/mpich.cpp abi/open_mpi.cpp abi/standard.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(mpi ${sources})
# Each call would otherwise pay for a canary, in frames that hold no array of unchecked length. Packing two
# counters into a vector costs more than adding to each.
target_compile_options(parscope_mpi PRIVATE -fno-stack-protector -fno-tree-slp-vectorize)
