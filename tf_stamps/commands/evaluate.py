"""`evaluate`."""

import json
from argparse import Namespace
from contextlib import ExitStack

from tf_stamps import files, photos
from tf_stamps.commands.main import say
from tf_stamps.commands.opening import open_stamper, read_config
from tf_stamps.data.loading import load_annotations
from tf_stamps.data.prepared import cache_folder
from tf_stamps.errors import StampError
from tf_stamps.evaluation import report, scoring
from tf_stamps.evaluation.specimens import VIEWS
from tf_stamps.stamping.stamper import Stamper


def evaluate(options: Namespace) -> None:
    page = options.output or cache_folder() / "evaluation.html"
    if page.suffix.lower() != ".html":
        raise StampError(f"The report is a web page, so {page} should end in .html.")
    backgrounds = photos.required_photos(options.backgrounds) if options.backgrounds else []
    filters = read_config(options).filters
    annotations = load_annotations(options.data, options.class_name, filters, say)
    with ExitStack() as opened:
        stampers = {"model": opened.enter_context(open_stamper(options, options.class_name))}
        for models in options.compare:
            stampers[f"{models}/"] = opened.enter_context(Stamper.load(options.class_name, models))
        real = scoring.RealObjects.read(annotations, filters, options.val_fraction)

        from tf_stamps.evaluation.inception import load_inception

        inception = load_inception(options.inception_weights)
        views = VIEWS[:1] if options.quick else VIEWS
        evaluation = scoring.evaluate(
            stampers, real, backgrounds, inception.features, options.count, views, not options.quick
        )
    files.write_text(page, report.as_html(f"Evaluation of {options.class_name}", evaluation))
    figures = evaluation.figures
    print(json.dumps(figures, indent=2) if options.json else report.as_text(figures))
    say(f"Report with pictures: {page}")
