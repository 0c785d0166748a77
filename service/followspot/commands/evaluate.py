"""`followspot eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from followspot.commands.options import CascadeOption, SetOption, SettingsOption, TrackerOption, read_recipe
from followspot.errors import InvalidFileError


def evaluate(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER...",
            help="Frames or a video, beside groundtruth_rect.txt (one target) or gt.txt (many); "
            "or a folder of such folders.",
        ),
    ],
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the success plot, as .png, .svg or .pdf.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    tracker: TrackerOption = None,
    assignments: SetOption = None,
    settings: SettingsOption = None,
    cascade: CascadeOption = None,
) -> None:
    """Score a tracker against labelled sequences."""
    from tqdm import tqdm

    from followspot.commands.compiling import announce_compiling
    from followspot.offline import evaluation, reporting
    from followspot.offline.outputs import check_output
    from followspot.offline.sequences import OneTargetSequence, find_sequences
    from followspot.session.warmup import warm_up

    recipe = read_recipe(tracker, assignments, settings, cascade)
    sequences = [sequence for folder in folders for sequence in find_sequences(folder)]
    if plot:
        check_output(
            plot, reporting.PLOT_SUFFIXES, (file for each in sequences for file in each.source.files)
        )
        if not any(isinstance(sequence, OneTargetSequence) for sequence in sequences):
            raise InvalidFileError("A success plot needs a sequence with a groundtruth_rect.txt.")

    with announce_compiling():
        warm_up()  # Or the first sequence's time would include it.
    evaluations = []
    total = sum(sequence.source.frame_count or 0 for sequence in sequences)
    with tqdm(total=total, unit=" frames", leave=False, disable=None) as bar:
        for sequence in sequences:
            bar.set_description(sequence.name)
            evaluations.append(evaluation.evaluate(sequence, recipe, bar.update))

    report = reporting.summarise(evaluations)
    if as_json:
        print(json.dumps({"tracker": recipe.config.tracker, **report}))
    else:
        reporting.print_tables(report)
    if plot:
        reporting.plot_success(report, f"Success plot: {recipe.config.tracker}", plot)
