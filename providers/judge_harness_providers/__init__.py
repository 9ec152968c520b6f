"""One request in, one reply or classified error out. Retries and caching live elsewhere."""
