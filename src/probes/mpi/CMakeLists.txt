parscope_preloaded(mpi_abis abi/mpich.cpp abi/open_mpi.cpp abi/standard.cpp)
parscope_preloaded(mpi collective.cpp communicator.cpp completion.cpp dispatch.cpp entry_points.cpp forward.cpp
                   frame_shape.cpp library.cpp life_cycle.cpp one_sided.cpp origin.cpp plain.cpp point_to_point.cpp probing.cpp
                   transfer.cpp volume.cpp)
# Each call would otherwise pay for a canary, in frames that hold no array of unchecked length. Packing two
# counters into a vector costs more than adding to each.
target_compile_options(parscope_mpi PRIVATE -fno-stack-protector -fno-tree-slp-vectorize)
