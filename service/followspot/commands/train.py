"""`followspot train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from followspot.errors import InvalidSettingsError, explain


def _option(text: str, default: str, **more: Any) -> Any:
    """An option whose default is the one in `TrainingSettings`, which is too slow to import for --help."""
    return typer.Option(help=text, show_default=default, **more)


def train(
    positives: Annotated[Path, typer.Argument(help="A folder of pictures, each cropped to one object.")],
    backgrounds: Annotated[list[Path], typer.Argument(help="Folders of pictures without the object.")],
    out: Annotated[Path, typer.Option(help="The .xml file to write.")],
    window: Annotated[
        str | None, _option("In pixels.", "the positives' shape, up to 24", metavar="WxH")
    ] = None,
    counts: Annotated[
        str | None, typer.Option(help="Weak classifiers in each stage.", metavar="2,7,20,50,50")
    ] = None,
    stages: Annotated[int | None, _option("How many, without --counts.", "15")] = None,
    false_positive_rate: Annotated[
        float | None, _option("The most for a stage, without --counts.", "0.4")
    ] = None,
    detection_rate: Annotated[float | None, _option("The least for a stage.", "0.995")] = None,
    mirror: Annotated[bool, typer.Option(help="Whether a mirrored object counts as one.")] = True,
    held_back: Annotated[
        float | None, _option("The share of each folder kept for the report.", "0.15")
    ] = None,
    samples: Annotated[int | None, _option("Positives, and as many negatives, for a stage.", "4000")] = None,
    features: Annotated[int | None, _option("Features that a stage chooses from.", "12000")] = None,
    seed: Annotated[int, typer.Option(help="The same pictures, options and seed give the same file.")] = 0,
) -> None:
    """Train a cascade for the trackers, in OpenCV's XML format."""
    from pydantic import ValidationError
    from tqdm import tqdm

    from followspot.cascade.model import load_cascade
    from followspot.cascade.training.samples import read_samples
    from followspot.cascade.training.settings import TrainingSettings
    from followspot.cascade.training.trainer import rates, train_stages
    from followspot.cascade.training.writing import to_xml
    from followspot.offline.outputs import check_output

    if counts is not None and (stages, false_positive_rate) != (None, None):
        raise InvalidSettingsError("--counts fixes the stages; leave out --stages and --false-positive-rate.")
    given = {
        "window": window and window.lower().split("x"),
        "counts": counts and counts.split(","),
        "stages": stages,
        "false_positive_rate": false_positive_rate,
        "detection_rate": detection_rate,
        "mirror": mirror,
        "held_back": held_back,
        "samples": samples,
        "features": features,
        "seed": seed,
    }
    try:
        settings = TrainingSettings.model_validate(
            {key: value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise InvalidSettingsError(explain(error)) from None
    check_output(out, [".xml"], [])
    pictures = read_samples(positives, backgrounds, settings, lambda line: print(line, file=sys.stderr))

    with tqdm(total=len(settings.counts) or settings.stages, unit="stage", disable=None) as bar:

        def progress(finished: int, stumps: int) -> None:
            bar.update(finished - bar.n)
            bar.set_postfix_str(f"{stumps} weak classifiers" if stumps else "mining")

        trained = train_stages(pictures, settings, progress)
    out.write_text(to_xml(*pictures.window, trained.stages), encoding="utf-8")

    found, windows = rates(load_cascade(out), pictures.held_back)
    print(f"Held back: {len(pictures.held_back.positives):,} positives and {windows:,} background windows.")
    print("Stage  Weak classifiers  Detection rate  False-positive rate")
    for number, (stage, (detection, false)) in enumerate(zip(trained.stages, found, strict=True), 1):
        print(f"{number:5}  {len(stage.stumps):16}  {detection:14.1%}  {false:19.1e}")
    if trained.stopped:
        print(f"Stopped early: {trained.stopped}.")
    print(f"Wrote {out}, with a {pictures.window[0]}x{pictures.window[1]} window.")
