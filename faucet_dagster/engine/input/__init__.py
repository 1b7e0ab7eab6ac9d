"""How a run reads its source, and what it learns of the input before a row moves."""
