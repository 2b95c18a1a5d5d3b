foreach(folder error symbols clock channel runtime probes format collector launch table model analysis cli)
  add_subdirectory(${folder})
endforeach()
