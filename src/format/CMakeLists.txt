find_package(libdeflate REQUIRED)
find_package(simdjson REQUIRED)
find_package(Snappy REQUIRED)
find_package(zstd REQUIRED)

frazil_layer(format USES base
  LINKS libdeflate::libdeflate_shared simdjson::simdjson Snappy::snappy zstd::libzstd)
