"""How what a user typed becomes settings that know their file and line, with their secrets left unresolved."""
