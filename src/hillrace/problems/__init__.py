"""Problems: the benchmark suites, generated landscapes and the user's own functions."""
