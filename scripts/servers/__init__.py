"""The servers that the tests and benchmarks use, one a file. They need only Python's standard library."""
