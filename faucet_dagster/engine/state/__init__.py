"""What a pipeline remembers from run to run, and where that is kept."""
