"""Search and describe as every door offers them: the catalog's answer, and what the gateway knows besides."""

from toolcrib.gateway.finding.describing import describe
from toolcrib.gateway.finding.searching import search, search_answer, unavailable, warm

__all__ = ["describe", "search", "search_answer", "unavailable", "warm"]
