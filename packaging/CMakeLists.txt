# What is installed beside the programs. Each file finds the others relative to itself.
include(CMakePackageConfigHelpers)

# Puts a file, named from the project's root, in its place in both the build tree and the installation.
function(parscope_ship source destination)
  set(how COPYONLY)
  if(source MATCHES "\\.in$")
    set(how @ONLY)
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${destination} ${how})
  cmake_path(GET destination PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/${destination} DESTINATION ${folder})
endfunction()

# What an annotated program is built with.
parscope_ship(include/parscope.h include/parscope.h)
parscope_ship(fortran/parscope.f90 include/parscope.f90)
parscope_ship(include/parscope-mpe/mpe.h include/parscope-mpe/mpe.h)
parscope_ship(include/parscope-mpe/mpe_log.h include/parscope-mpe/mpe_log.h)
parscope_ship(fortran/mpe_logf.inc include/parscope-mpe/mpe_logf.h)
# People look in both places.
parscope_ship(packaging/parscope.pc.in lib/pkgconfig/parscope.pc)
parscope_ship(packaging/parscope.pc.in share/pkgconfig/parscope.pc)
parscope_ship(packaging/parscope-config.cmake lib/cmake/parscope/parscope-config.cmake)

# The Python package, which measured processes import from here. pip installs from this folder too.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../python/*.py ../python/*.toml
     ../python/parscope/*.py ../python/parscope/py.typed)
foreach(file IN LISTS python_files)
  parscope_ship(${file} lib/parscope/${file})
endforeach()

set(version_file ${PROJECT_BINARY_DIR}/lib/cmake/parscope/parscope-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${version_file} DESTINATION lib/cmake/parscope)

parscope_ship(packaging/completion.bash share/bash-completion/completions/parscope)
parscope_ship(packaging/completion.zsh share/zsh/site-functions/_parscope)
parscope_ship(packaging/completion.fish share/fish/vendor_completions.d/parscope.fish)
parscope_ship(packaging/modulefile.in share/modulefiles/parscope/${PROJECT_VERSION})

install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/parscope)
install(DIRECTORY ../docs DESTINATION share/doc/parscope)
install(DIRECTORY ../third_party/licences DESTINATION share/doc/parscope OPTIONAL)
install(FILES ../src/schema/run.proto DESTINATION share/parscope)
