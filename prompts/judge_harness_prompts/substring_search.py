"""Repeated substring searches whose total cost is linear in the size of the searched texts."""

from collections.abc import Sequence

MAX_SEARCH_COUNT = 256


class SearchLimitError(Exception):
    """More than MAX_SEARCH_COUNT distinct substrings were requested from one SubstringSearch."""


class SubstringSearch:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._cache: dict[str, list[str]] = {}

    def find_texts(self, substring: str) -> list[str]:
        """Return the texts that contain `substring`. Each distinct substring costs one scan."""
        if substring not in self._cache:
            if len(self._cache) == MAX_SEARCH_COUNT:
                raise SearchLimitError(f"more than {MAX_SEARCH_COUNT} distinct substrings")
            self._cache[substring] = [text for text in self._texts if substring in text]
        return self._cache[substring]
