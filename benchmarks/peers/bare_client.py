"""The least that a caching, retrying client can do. Usage: PROMPTS URL CONCURRENCY CACHE"""

import asyncio
import hashlib
import json
import sys

import diskcache
import httpx
import tenacity
from httpx_aiohttp import AiohttpTransport


async def main(prompts, url, concurrency, folder):
    cache = diskcache.Cache(folder, eviction_policy="none")
    transport = AiohttpTransport(limits=httpx.Limits(max_connections=int(concurrency)))

    @tenacity.retry(stop=tenacity.stop_after_attempt(5), wait=tenacity.wait_exponential(0.2))
    async def ask(prompt):
        body = {"model": "mock-judge", "messages": [{"role": "user", "content": prompt}]}
        response = await client.post(f"{url}/chat/completions", json=body)
        return response.raise_for_status().json()["choices"][0]["message"]["content"]

    async def work():
        for line in lines:
            key = hashlib.sha256(line.encode()).hexdigest()
            if cache.get(key) is None:
                cache.set(key, await ask(json.loads(line)["input"]))

    with open(prompts) as lines:
        async with httpx.AsyncClient(transport=transport, timeout=60) as client:
            await asyncio.gather(*(work() for _ in range(int(concurrency))))


asyncio.run(main(*sys.argv[1:]))
