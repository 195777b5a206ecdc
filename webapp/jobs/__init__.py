"""Background jobs. Their state is stored in the database, and the broker only notifies workers."""
