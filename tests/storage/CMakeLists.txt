frazil_tests(storage LINKS frazil_storage)
