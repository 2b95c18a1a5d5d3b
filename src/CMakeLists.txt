foreach(folder error symbols clock channel runtime probes format collector launch table model)
  add_subdirectory(${folder})
endforeach()
