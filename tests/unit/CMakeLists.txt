add_subdirectory(sampler)
add_subdirectory(symbols)
add_subdirectory(unwind)
