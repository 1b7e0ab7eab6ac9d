"""When a table's columns were bad. Faults follow from other rows of the ledger, and have no state of their own."""
