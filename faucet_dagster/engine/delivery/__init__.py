"""Where a run's rows end: the target for the good ones, and the DLQ for the others."""
