# These need the sample files in the folder FRAZIL_CORPUS, so `make test-corpus` runs them.
frazil_tests(corpus UNREGISTERED LINKS frazil_format)
