"""Whom a load must keep out, and by which columns."""
