"""The WSGI entry point."""

import os
import warnings

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
warnings.filterwarnings("ignore", "No directory at", UserWarning)
application = get_wsgi_application()
# Resolving the URL patterns imports every view at start-up, so that the first request does not wait for the imports.
URL_PATTERNS = get_resolver().url_patterns
