"""One module for each command, under its name, with the command in `app`. It parses, calls the library and prints."""
