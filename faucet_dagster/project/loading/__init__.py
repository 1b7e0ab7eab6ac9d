"""Loads pipelines: from a file, from all the files of a folder, from Python, or by a word on the command line."""
