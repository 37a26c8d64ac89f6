"""`studio` and `render`."""

import functools
from argparse import Namespace

from tf_stamps import model_store, photos
from tf_stamps.commands.opening import open_stamper
from tf_stamps.errors import StampError
from tf_stamps.stamping import scenes
from tf_stamps.stamping.scenes import Scene
from tf_stamps.stamping.stamper import Stamper


def studio(options: Namespace) -> None:
    from tf_stamps.studio.app import run_studio

    names = options.class_names
    if not names and options.server:
        raise StampError("A server cannot list its classes. Name each with --class.")
    names = names or model_store.exported_classes(model_store.search_roots(options.models))
    if not names:
        raise StampError(f"No exports in {options.models}. `tf-stamps train` makes one.")
    stampers = {name: open_stamper(options, name) for name in names}
    run_studio(stampers, options.port, open_browser=not options.no_browser)


def render(options: Namespace) -> None:
    output = options.output or options.scene.with_suffix(".png")
    if options.output is None and output.exists():
        raise StampError(f"{output} exists already. Name the picture with -o.")
    if options.scene.stat().st_size > scenes.MAX_BYTES:
        raise StampError(f"{options.scene} is above the limit of {scenes.MAX_BYTES >> 20} MB.")
    scene = Scene.parse(options.scene.read_bytes(), str(options.scene))
    photo = scene.open_photo()
    photos.check_savable(output, photo)

    @functools.cache
    def stamper_for(name: str) -> Stamper:
        used = None if options.latest else scene.models.get(name)
        if used is None:
            return open_stamper(options, name)
        stamper = open_stamper(Namespace(**vars(options) | {"model_version": used.version}), name)
        if not used.matches(stamper):
            raise StampError(
                f"The scene was made with another {name!r} model than {stamper.location}. Name "
                "that one with --models, or accept different objects with --latest."
            )
        return stamper

    photos.save_picture(scenes.render(photo, scene.objects, stamper_for), output)
    print(output)
