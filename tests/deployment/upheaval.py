"""SDK streams through HAProxy while a replica is added, one stopped, one killed, and Valkey restarted."""

import asyncio
import itertools
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from followspot_client import AsyncClient
from tests.deployment.stack import KEY, running_stack
from tests.server.talk import box, frame
from tests.servers import wait_until

STREAMS = 30
FRAMES_A_SECOND = 5
SETTINGS = {"detect_faces": False}


@dataclass
class Step:
    name: str
    sessions_held: list[int]
    """By each replica, afterwards."""
    frames_answered: list[int]
    """On each stream, by the step's end."""
    longest_silence: float
    """Seconds between two results of one stream."""


@dataclass
class Story:
    results: list[list] = field(default_factory=lambda: [[] for _ in range(STREAMS)])
    steps: list[Step] = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)
    """Of REST calls on the sessions, made all along with no retry."""
    claims: list[tuple[str, int]] = field(default_factory=list)
    """Each session and epoch that a replica logged as claimed."""
    haproxy_log: str = ""


def play():
    with running_stack() as stack:
        stack.add_replicas(3)
        story = asyncio.run(_Run(stack, stack.add_haproxy()).play())
        story.haproxy_log = stack.haproxy_log.read_text()
    events = [event for replica in stack.replicas.values() for event in replica.events("claimed")]
    story.claims = [(event["session"], event["epoch"]) for event in events]
    return story


class _Run:
    def __init__(self, stack, front):
        self.stack, self.front, self.story = stack, front, Story()
        self.over = False
        self.silence = 0.0

    async def play(self):
        async with AsyncClient(self.front.url, api_key=KEY) as client, asyncio.TaskGroup() as tasks:
            sessions = [await client.create_session(**SETTINGS) for _ in range(STREAMS)]
            for session, results in zip(sessions, self.story.results, strict=True):
                await session.add_target(box())
                tasks.create_task(self._stream(session, results))
            tasks.create_task(asyncio.to_thread(self._poll, sessions))
            try:
                await self._step("start", lambda: None)
                await self._step("add a replica", lambda: self.stack.add_replicas(1))
                await self._step("stop one", lambda: self._busiest().stop())
                await self._step("kill one", self._kill)
                await self._step("restart Valkey", self._restart_valkey)
            finally:
                self.over = True
        return self.story

    async def _step(self, name, action):
        self.silence = 0.0
        await asyncio.to_thread(action)
        # Past those that were on their way, so that every stream has certainly resumed.
        wanted = [len(results) + FRAMES_A_SECOND * 2 for results in self.story.results]
        await asyncio.to_thread(wait_until, lambda: all(map(int.__ge__, self._answered(), wanted)))
        replicas = self.stack.running().values()
        held = [int(await asyncio.to_thread(replica.metric, "followspot_sessions")) for replica in replicas]
        self.story.steps.append(Step(name, held, self._answered(), self.silence))

    def _answered(self):
        return [len(results) for results in self.story.results]

    def _busiest(self):
        return max(self.stack.running().values(), key=lambda replica: replica.metric("followspot_streams"))

    def _kill(self):
        process = self._busiest().process
        process.kill()
        process.wait()

    def _restart_valkey(self):
        self.stack.valkey.stop()
        time.sleep(0.5)
        self.stack.valkey.start()

    async def _stream(self, session, results):
        async def frames():
            for step in itertools.takewhile(lambda _: not self.over, itertools.count()):
                yield frame(step)
                await asyncio.sleep(1 / FRAMES_A_SECOND)

        last = None
        async for result in session.stream(frames(), in_flight=4):
            now = time.monotonic()
            self.silence, last = max(self.silence, now - (last or now)), now
            results.append(result)

    def _poll(self, sessions):
        for session in itertools.takewhile(lambda _: not self.over, itertools.cycle(sessions)):
            with suppress(httpx.TransportError):  # A call that the killed replica had in hand.
                self.story.statuses[self.front.http.get(f"/v1/sessions/{session.id}").status_code] += 1
            time.sleep(0.02)
