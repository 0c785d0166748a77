"""Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from followspot.session.results import Timing

_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 5.0)  # seconds


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.sessions = Gauge("followspot_sessions", "Sessions held by this process.", registry=registry)
        self.streams = Gauge("followspot_streams", "Open streams.", registry=registry)
        self.targets = Gauge("followspot_targets", "Targets in all sessions.", registry=registry)
        self.drops = Counter("followspot_dropped_frames", "Frames dropped in live mode.", registry=registry)
        self._frames = Counter("followspot_frames", "Frames tracked.", registry=registry)
        self._errors = Counter("followspot_errors", "Refusals, by code.", ["code"], registry=registry)
        stages = Histogram(
            "followspot_frame_seconds",
            "A frame's time, by stage.",
            ["stage"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._queue, self._decode, self._track, self._total = map(
            stages.labels, ("queue", "decode", "track", "total")
        )

    def count_error(self, code: str) -> None:
        self._errors.labels(code).inc()

    def count_frame(self, waited: float, timing: Timing) -> None:
        """`waited` is the seconds from the frame's arrival to its turn."""
        decode, track = timing.decode / 1000, timing.track / 1000
        self._frames.inc()
        self._queue.observe(waited)
        self._decode.observe(decode)
        self._track.observe(track)
        self._total.observe(waited + decode + track)
