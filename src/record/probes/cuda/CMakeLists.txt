# The recorder is part of the preloaded library, and needs no CUDA. The module is what the driver loads.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(cuda ${sources})
set_target_properties(parscope_cuda PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})

if(NOT TARGET parscope::cupti)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS module/*.cpp)
add_library(parscope_cuda_module MODULE ${sources})
target_link_libraries(parscope_cuda_module PRIVATE parscope_options parscope::cupti)
target_compile_options(parscope_cuda_module PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
                       -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS)
set_target_properties(parscope_cuda_module PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      UNITY_BUILD ${PARSCOPE_UNITY})
parscope_link_for_program(parscope_cuda_module parscope_cuda)

# The program that `parscope doctor` measures.
add_executable(parscope_cuda_start start/start.c)
target_link_libraries(parscope_cuda_start PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(parscope_cuda_start PROPERTIES OUTPUT_NAME cuda-start)
parscope_install_privately(parscope_cuda_start)
