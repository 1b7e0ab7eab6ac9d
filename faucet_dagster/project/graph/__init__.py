"""A project's column graph, and the other tools that it takes lineage from or gives it to."""
