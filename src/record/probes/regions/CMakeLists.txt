file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(regions ${sources})
target_include_directories(parscope_regions PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(parscope_regions PROPERTIES UNITY_BUILD ${PARSCOPE_UNITY})

# What a program that calls MPE's logging is linked with.
add_library(parscope_mpe SHARED stand_in/mpe.c)
parscope_install_privately(parscope_mpe mpe)
