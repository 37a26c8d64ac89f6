"""`synthesize`."""

import itertools
import os
from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tqdm import tqdm

from tf_stamps.commands.main import say
from tf_stamps.commands.opening import open_stamper
from tf_stamps.errors import StampError
from tf_stamps.names import canonical
from tf_stamps.synthesis.backgrounds import Backgrounds
from tf_stamps.synthesis.folder import DataSetFolder
from tf_stamps.synthesis.pictures import PictureMaker
from tf_stamps.synthesis.recipe import Recipe

_CHUNK = 256  # pictures that are queued at once


def synthesize(options: Namespace) -> None:
    if options.output.resolve().is_relative_to(options.backgrounds.resolve()):
        raise StampError("The output would become part of the backgrounds. Put it elsewhere.")
    backgrounds = Backgrounds(options.backgrounds)
    with ExitStack() as opened:
        stampers = {
            name: opened.enter_context(open_stamper(options, name)).pinned()
            for name in dict.fromkeys(map(canonical, options.class_names))
        }
        recipe = Recipe(
            models={name: stamper.description.digest() for name, stamper in stampers.items()},
            backgrounds=backgrounds.digest(),
            seed=options.seed,
            objects=options.objects,
            size=options.size,
            region=options.region,
            variety=options.variety,
            labels=options.format,
            image_format=options.image_format,
        )
        folder = DataSetFolder(options.output, recipe, backgrounds.class_names)
        folder.claim()
        maker = PictureMaker(recipe, backgrounds, stampers)

        def make(index: int) -> None:
            if not folder.has(index):
                folder.add(index, *maker.make(index))

        shard, shards = options.shard
        indices = range(shard - 1, options.count, shards)
        pool = opened.enter_context(ThreadPoolExecutor(options.workers or os.cpu_count()))
        chunks = (pool.map(make, indices[i : i + _CHUNK]) for i in range(0, len(indices), _CHUNK))
        for _ in tqdm(
            itertools.chain.from_iterable(chunks), "Pictures", len(indices), disable=None
        ):
            pass
    for reason, count in Counter(maker.skipped.values()).items():
        example = next(path for path, why in maker.skipped.items() if why == reason)
        say(f"{count:,} backgrounds were skipped, such as {example}: {reason}")
    print(f"{folder.root} holds {folder.finish():,} pictures. See {folder.sheet}")
