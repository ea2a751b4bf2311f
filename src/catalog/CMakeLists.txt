find_package(SQLite3 REQUIRED)
frazil_layer(catalog USES format storage LINKS ${SQLite3_LIBRARIES})
