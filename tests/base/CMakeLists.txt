frazil_tests(base LINKS frazil_base)
