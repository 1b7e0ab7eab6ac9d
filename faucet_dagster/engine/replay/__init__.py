"""Work on what is in a DLQ: to look at it, replay it, discard it and empty it."""
