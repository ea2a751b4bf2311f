find_package(Snappy REQUIRED)
find_package(zstd REQUIRED)

frazil_tests(format LINKS frazil_format Snappy::snappy zstd::libzstd ${LZ4_LIBRARY})
