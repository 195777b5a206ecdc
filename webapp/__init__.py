"""Settings, the `foodqc` command, and one small Django app per subject."""
