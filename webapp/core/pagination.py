"""Pagination of API lists."""

from rest_framework.pagination import PageNumberPagination


class StandardPagination(PageNumberPagination):
    """100 results a page, or up to 1,000 with the `page_size` parameter."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
