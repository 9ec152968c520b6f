"""Gets a plan its replies: from the cache, a recording or a provider, within the caps."""
