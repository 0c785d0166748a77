"""One frame's share of the search for new faces: a quick scan of the most urgent tiles, which gives leads."""

import math
from typing import NamedTuple

import numpy as np

from followspot.cascade.candidates import ROUGH_WORK
from followspot.cascade.model import Cascade
from followspot.cascade.scan import STEP, scan
from followspot.cascade.tiles import Pyramid, Wanted, latest_changes, wanted_windows
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_grey
from followspot.jit import Bytes, Doubles, Floats, Ints, inlined, kernel
from followspot.lanes import LANES, bits, load

REFRESH_SECONDS = 5.0  # even a still tile is scanned this often, since a change can be too faint to notice
DOOR_SECONDS, _DOOR_FAVOUR = 10.0, 4.0  # for so long after giving a face, a tile is so much more urgent
TILE_WORK = 300  # the windows that take as long as starting on a tile
MOST_FALSE_LEADS = 6  # a tile

_LARGE_SCALE = 7.0  # still larger windows are no more urgent
_LEAD_STAGES = 0.67  # share of the stages that a lead has passed
_LEAST_DEVIATION = 4.0  # grey levels


class Schedule(NamedTuple):
    """What decides the order of the tiles. Times are in seconds."""

    now: float
    scanned_at: Doubles
    found_at: Floats
    changed_at: Doubles
    fresh_period: float
    """After this long, a tile may be scanned again if something has moved where all was still."""
    busy_period: float
    """And after this long, if it has only gone on changing."""
    size_power: float
    """Urgency grows by this power of the windows' size: large ones are few, so they need not wait."""


@kernel
def sweep(
    cascade: Cascade,
    frame: Frame,
    pyramid: Pyramid,
    schedule: Schedule,
    known: Doubles,
    finest: float,
    work: float,
) -> tuple[Doubles, float, float]:
    """Scan tiles, the most urgent first, until they and their leads would take `work`.

    Tiles of a scale under `finest` need more detail than the frame has. If the most urgent is one, nothing is
    scanned, so that the work is saved up for it.

    Returns the leads, as rows of tile, stages passed, x, y and scale; the work of the scans alone; and the
    scale of the most urgent tile that is left, which is infinite if none is due.
    """
    urgencies, leads, spent = _urgencies(pyramid, schedule), np.empty((0, 5)), 0.0
    tile = _most_urgent(pyramid, urgencies, 0.0)
    while work > 0 and tile >= 0 and pyramid.scales[tile] >= finest:
        last = schedule.scanned_at[tile]
        since = last if schedule.now - last < REFRESH_SECONDS else -math.inf
        schedule.scanned_at[tile], urgencies[tile] = schedule.now, 0.0
        wanted = wanted_windows(pyramid, tile, schedule.changed_at, since, known)
        if wanted.work:
            peaks = _scan_tile(cascade, frame, wanted)
            leads = _with_peaks(leads, tile, wanted, peaks)
            work -= min(len(peaks), MOST_FALSE_LEADS) * ROUGH_WORK
        work, spent = work - wanted.work - TILE_WORK, spent + wanted.work + TILE_WORK
        tile = _most_urgent(pyramid, urgencies, finest)
    tile = _most_urgent(pyramid, urgencies, 0.0)
    return leads, spent, pyramid.scales[tile] if tile >= 0 else math.inf


@kernel
def _urgencies(pyramid: Pyramid, schedule: Schedule) -> Doubles:
    """For each tile; 0 until it is due."""
    urgencies = np.zeros(len(pyramid.tiles))
    for tile in range(len(urgencies)):
        last = schedule.scanned_at[tile]
        changed, fresh = latest_changes(pyramid, tile, schedule.changed_at)
        period = schedule.fresh_period if fresh > last else schedule.busy_period
        lateness = (schedule.now - last) / (period if changed > last else REFRESH_SECONDS)
        if lateness >= 1:
            favour = _DOOR_FAVOUR if schedule.now - schedule.found_at[tile] < DOOR_SECONDS else 1.0
            size = min(pyramid.scales[tile], _LARGE_SCALE)
            urgencies[tile] = lateness * favour * size**schedule.size_power
    return urgencies


@inlined
def _most_urgent(pyramid: Pyramid, urgencies: Doubles, finest: float) -> int:
    """Among the due tiles from that scale up; -1 if there is none."""
    best, most = -1, 0.0
    for tile in range(len(urgencies)):
        if urgencies[tile] > most and pyramid.scales[tile] >= finest:
            best, most = tile, urgencies[tile]
    return best


@kernel
def _with_peaks(leads: Doubles, tile: int, wanted: Wanted, peaks: Ints) -> Doubles:
    longer, pitch = np.empty((len(leads) + len(peaks), 5)), STEP * wanted.scale
    for index in range(leads.size):
        longer.flat[index] = leads.flat[index]
    for peak in range(len(peaks)):
        lead = longer[len(leads) + peak]
        lead[0], lead[1], lead[4] = tile, peaks[peak, 0], wanted.scale
        lead[2], lead[3] = wanted.x + peaks[peak, 2] * pitch, wanted.y + peaks[peak, 1] * pitch
    return longer


@kernel
def _scan_tile(cascade: Cascade, frame: Frame, wanted: Wanted) -> Ints:
    marks, x, y, scale, _ = wanted
    across, down = (marks.shape[1] - 1) * STEP, (len(marks) - 1) * STEP
    columns, rows = across + cascade.width, down + cascade.height
    covered = Region(x + across * scale / 2, y + down * scale / 2, columns * scale, rows * scale)
    grey, stages = sample_grey(frame, covered, 0.0, rows, columns, False), len(cascade.stage_ends)
    passed = scan(cascade, grey, marks, 0, 0, _LEAST_DEVIATION, stages)
    return _peaks(passed, math.ceil(_LEAD_STAGES * stages))


@kernel
def _peaks(passed: Bytes, least: int) -> Ints:
    """Stages passed, row and column, for each window that passed `least` and leads its neighbours."""
    rows, columns = passed.shape
    peaks = np.empty(((rows + 1) // 2 * columns // 2, 3), np.int32)  # no two peaks touch
    count = 0
    for row in range(rows):
        for block in range(0, columns, LANES):
            if not bits(load(passed, row * columns + block) >= least):
                continue
            for column in range(block, block + LANES):
                leading = passed[row, column] >= least
                for j in range(max(row - 1, 0), min(row + 2, rows)):
                    for i in range(max(column - 1, 0), min(column + 2, columns)):
                        wins_ties = j * columns + i < row * columns + column
                        leading &= passed[j, i] + wins_ties <= passed[row, column]
                if leading:
                    peaks[count, 0], peaks[count, 1], peaks[count, 2] = passed[row, column], row, column
                    count += 1
    return peaks[:count]
