file(GLOB sources CONFIGURE_DEPENDS *.cpp foreign/*.cpp)
parscope_preloaded(regions ${sources})
target_include_directories(parscope_regions PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(parscope_regions PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})

# The tool that Intel's ITT loads.
add_library(parscope_itt_module MODULE itt_module/module.c)
target_include_directories(parscope_itt_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
parscope_link_for_program(parscope_itt_module parscope_itt)

# What a program that calls MPE's logging is linked with.
add_library(parscope_mpe SHARED stand_in/mpe.c)
parscope_install_privately(parscope_mpe mpe)
