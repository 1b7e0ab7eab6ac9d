"""The `status` command's answer: what needs a person now, and what to type next."""
