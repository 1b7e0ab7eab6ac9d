"""The whole project as one HTML page, and what in it waits for a person."""
