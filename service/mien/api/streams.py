"""/v1/streams: the list, and each stream's neutral baseline."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from mien.api.files import FILE_REQUEST, FILE_RESPONSE, download, read_upload
from mien.pipeline.backend import Backend, StreamInfo
from mien.protocol.refusal import Refusal
from mien_models.storage import MAX_BASELINE_BYTES

Name = Annotated[str, Path(examples=["demo"])]
FaceId = Annotated[int | None, Query(ge=0, description="Needed when several faces are in view.")]
Recognise = Annotated[bool, Query(description="Pin it only to a face that resembles it, whenever one comes.")]


def stream_routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1/streams", tags=["streams"])

    @router.get("")
    async def list_streams() -> list[StreamInfo]:
        return backend.streams()

    @router.get("/{name}/baseline", response_class=Response, responses=FILE_RESPONSE)
    async def download_baseline(name: Name, face: FaceId = None) -> Response:
        """A file for `--neutral`, or to load later. It holds measurements, and no picture."""
        return download(await backend.baseline(name, "download", face, b""), f"{name}.baseline")

    @router.post("/{name}/baseline", status_code=204)
    async def capture_baseline(name: Name, face: FaceId = None) -> None:
        """Take the next half second as the face at rest."""
        await backend.baseline(name, "capture", face, b"")

    @router.put("/{name}/baseline", status_code=204, openapi_extra=FILE_REQUEST)
    async def load_baseline(
        name: Name, request: Request, face: FaceId = None, recognise: Recognise = False
    ) -> None:
        """The body is a downloaded baseline. With no face in view, it waits for the next one."""
        if recognise and face is not None:
            raise Refusal(422, "Give either face or recognise, not both.")
        data = await read_upload(request, MAX_BASELINE_BYTES)
        await backend.baseline(name, "restore" if recognise else "load", face, data)

    @router.delete("/{name}/baseline", status_code=204)
    async def forget_baseline(name: Name, face: FaceId = None) -> None:
        await backend.baseline(name, "forget", face, b"")

    return router
