find_package(SQLite3 REQUIRED)
frazil_tests(catalog LINKS frazil_catalog ${SQLite3_LIBRARIES})
