"""Lineage: the OpenLineage events of each run, and one column graph from runs, SQL and other tools."""
