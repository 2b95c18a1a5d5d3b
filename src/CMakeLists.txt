foreach(folder error symbols clock channel runtime probes)
  add_subdirectory(${folder})
endforeach()
