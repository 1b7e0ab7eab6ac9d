"""What gets a project going and keeps it so: `init`, `validate`, `plan` and `doctor`."""
