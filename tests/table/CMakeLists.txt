frazil_tests(table LINKS frazil_table)
