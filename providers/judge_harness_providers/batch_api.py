"""OpenAI's hosted Batch API: upload a file, start a batch, look it up, fetch its results."""

import asyncio
import json
from typing import Any

from judge_harness_providers.connection import Response, payload
from judge_harness_providers.messages import FatalError, Json, TransientError
from judge_harness_providers.remote import RemoteProvider
from judge_harness_providers.wires import BATCH_ROUTE

_TRANSFER_SECONDS = 900.0
_LARGEST_FILE = 2**30
_LONGEST_PAUSE = 10.0


class BatchApi:
    def __init__(self, provider: RemoteProvider) -> None:
        self._provider = provider

    async def _call(
        self, route: str, body: bytes | None = None, allowed: int = 200, **options: Any
    ) -> Response:
        response = await self._provider.connection.exchange(
            route, body, timeout=_TRANSFER_SECONDS, limit=_LARGEST_FILE, **options
        )
        if response.status_code // 100 != 2 and response.status_code != allowed:
            raise self._provider.failure(response.status_code, payload(response), response.headers)
        return response

    async def _object(self, route: str, body: bytes | None = None, **options: Any) -> Json:
        found = payload(await self._call(route, body, **options))
        if not isinstance(found, dict) or not found.keys() & {"id", "data"}:
            raise FatalError(f"the reply from {route} is not one of the Batch API's")
        return found

    async def upload(self, name: str, content: bytes) -> str:
        return str(
            (await self._object("/files", upload=({"purpose": "batch"}, name, content)))["id"]
        )

    async def await_processing(self, file_id: str) -> None:
        """Azure starts no batch on a file that it is still checking."""
        pause, waited = 0.1, 0.0
        while (status := await self._file_status(file_id)) in ("pending", "running"):
            if waited > _TRANSFER_SECONDS:
                raise TransientError("the uploaded file is still being processed", "timeout")
            await asyncio.sleep(pause)
            pause, waited = min(2 * pause, _LONGEST_PAUSE), waited + pause
        if status == "error":
            raise FatalError("the service could not process the uploaded file")

    async def _file_status(self, file_id: str) -> object:
        try:
            found = payload(await self._provider.connection.exchange(f"/files/{file_id}"))
        except TransientError:  # Starting the batch will tell.
            return None
        return found.get("status") if isinstance(found, dict) else None

    async def find(self, file_id: str) -> str | None:
        """The batch that was already started from this file, if there is one."""
        query = {"limit": "100"}
        while True:
            page = await self._object("/batches", query=query)
            for batch in page["data"]:
                if batch.get("input_file_id") == file_id:
                    return str(batch["id"])
            if not (page.get("has_more") and page["data"]):
                return None
            query["after"] = page["data"][-1]["id"]

    async def start(self, file_id: str) -> str:
        body = {"input_file_id": file_id, "endpoint": BATCH_ROUTE, "completion_window": "24h"}
        return str((await self._object("/batches", json.dumps(body).encode()))["id"])

    async def look_up(self, batch_id: str) -> Json:
        return await self._object(f"/batches/{batch_id}")

    async def download(self, file_id: str) -> bytes | None:
        """None if the file was deleted. Anything secret that it repeats is taken out."""
        response = await self._call(f"/files/{file_id}/content", allowed=404)
        text = self._provider.redactor.redact_text(response.content.decode(errors="replace"))
        return None if response.status_code == 404 else text.encode()
