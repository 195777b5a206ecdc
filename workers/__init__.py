"""The entry point of Celery workers."""
