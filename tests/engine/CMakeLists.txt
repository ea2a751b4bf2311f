frazil_tests(engine LINKS frazil_engine)
