foreach(folder error symbols clock channel runtime probes format collector)
  add_subdirectory(${folder})
endforeach()
