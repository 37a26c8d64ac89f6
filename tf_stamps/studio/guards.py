"""Keeping other sites, and oversized uploads, away from the studio."""

from collections.abc import Awaitable, Callable

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse

_LOCAL_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def only_this_page(
    request: Request, proceed: Callable[[Request], Awaitable[Response]]
) -> Response:
    """The host check stops DNS rebinding, and the origin check stops other pages' requests."""
    host = request.headers.get("host", "")
    is_local = host.partition(":")[0] in _LOCAL_NAMES
    if not is_local or request.headers.get("origin") not in (None, f"http://{host}"):
        return JSONResponse({"detail": "The studio answers its own page only."}, 403)
    response = await proceed(request)
    response.headers.update(_HEADERS)
    return response


def body_up_to(limit: int) -> Callable[[Request], Awaitable[bytes]]:
    async def read(request: Request) -> bytes:
        refusal = HTTPException(413, f"That is above the limit of {limit >> 20} MB.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise refusal
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise refusal
        return bytes(body)

    return read
