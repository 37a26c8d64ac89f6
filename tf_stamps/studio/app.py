"""The studio's routes. The scene lives in the page; the server only makes pixels."""

import io
import socket
import threading
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from tf_stamps import photos
from tf_stamps.errors import StampError
from tf_stamps.names import unknown_class
from tf_stamps.stamping import scenes
from tf_stamps.stamping.scenes import Objects, Scene, SceneObject
from tf_stamps.stamping.silhouettes import Silhouette
from tf_stamps.stamping.stamper import Stamper, covering, fitted_mask, unusual_box
from tf_stamps.studio.guards import body_up_to, only_this_page
from tf_stamps.studio.workspace import OpenPhoto, Workspace, stored_shape

Upload = Annotated[bytes, Depends(body_up_to(scenes.MAX_BYTES))]
Message = Annotated[bytes, Depends(body_up_to(32 * 2**20))]


def create_app(stampers: Mapping[str, Stamper]) -> FastAPI:
    app = FastAPI(openapi_url=None)  # FastAPI's own doc pages load scripts from the internet
    app.middleware("http")(only_this_page)
    workspace = Workspace()

    def stamper_for(name: str) -> Stamper:
        if name not in stampers:
            raise unknown_class(name, stampers, "this studio")
        return stampers[name]

    def open_photo(key: str) -> OpenPhoto:
        if (photo := workspace.get(key)) is None:
            raise HTTPException(410, "The photo is no longer open.")
        return photo

    Photo = Annotated[OpenPhoto, Depends(open_photo)]

    @app.exception_handler(StampError)
    @app.exception_handler(msgspec.DecodeError)
    def explain(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.get("/api/classes")
    def classes() -> list[str]:
        return list(stampers)

    @app.post("/api/photos")
    def upload(body: Upload, is_scene: bool = False) -> Response:
        scene = Scene.parse(body, "The file") if is_scene else None
        photo = scene.open_photo() if scene else photos.open_photo(io.BytesIO(body))
        used = scene.models if scene else {}
        changed = {
            name: model.version
            for name, model in used.items()
            if not model.matches(stamper_for(name))
        }
        return _json(
            key=workspace.add(photo),
            size=photo.size,
            objects=scene.objects if scene else [],
            other_versions=changed,
        )

    @app.post("/api/photos/{key}/preview")
    def preview(photo: Photo) -> Response:
        suffix = ".png" if photo.full.mode == "RGBA" else ".jpeg"
        return Response(photos.encoded(photo.previews[0], suffix), media_type=f"image/{suffix[1:]}")

    @app.post("/api/photos/{key}/object")
    def draw(photo: Photo, body: Message, side: Annotated[int, Query(ge=1)] = 560) -> Response:
        item = msgspec.json.decode(body, type=SceneObject)
        stamper = stamper_for(item.class_name)
        cutout = photos.encoded(photo.preview_object(item, stamper, side), ".png")
        is_unusual = item.mask is None and unusual_box(item.box, stamper.description)
        return Response(cutout, 200, {"Unusual-Box": "1"} if is_unusual else {}, "image/png")

    @app.post("/api/photos/{key}/parts")
    def parts(photo: Photo, body: Message) -> Response:
        item = msgspec.json.decode(body, type=SceneObject)
        pictures = photo.preview_parts(item, stamper_for(item.class_name))
        return _json(pictures=[photos.encoded(picture, ".png") for picture in pictures])

    @app.post("/api/photos/{key}/shape")
    def shape(
        photo: Photo, body: Upload, use: Literal["painted", "retexture", "insert"]
    ) -> Response:
        mask = io.BytesIO(body)
        if use == "retexture":
            silhouette = covering(mask, photo.full)
        elif use == "painted":
            silhouette = Silhouette.given(fitted_mask(mask, photo.full))
        else:
            silhouette = Silhouette.given(photos.open_mask(mask))
        box, stored = stored_shape(silhouette)
        return _json(box=box, mask=stored)

    @app.post("/api/photos/{key}/download/{what}")
    def download(
        photo: Photo, body: Message, what: Literal["picture", "cutouts", "scene"]
    ) -> Response:
        objects = msgspec.json.decode(body, type=Objects)
        if what == "picture":
            content = photos.encoded(scenes.render(photo.full, objects, stamper_for), ".png")
        elif what == "cutouts":
            content = photo.cutouts(objects, stamper_for)
        else:
            content = msgspec.json.encode(Scene.of(photo.full, objects, stamper_for))
        return Response(content, media_type="application/octet-stream")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def run_studio(stampers: Mapping[str, Stamper], port: int, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise StampError(f"Cannot listen on port {port}. Choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for stamper in stampers.values():
        stamper.warm_up()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    print(f"The studio is at {address}", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    uvicorn.Server(uvicorn.Config(create_app(stampers), log_level="warning")).run([listener])


def _json(**fields: Any) -> Response:
    return Response(msgspec.json.encode(fields), media_type="application/json")
