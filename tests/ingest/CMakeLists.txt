frazil_tests(ingest LINKS frazil_ingest)
