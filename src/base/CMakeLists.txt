frazil_layer(base)
set_source_files_properties(time_parse.cc PROPERTIES COMPILE_OPTIONS -O3)
