"""Counts the people who pass a camera, and how long each was in view. Ctrl-C ends a live source."""

import argparse
import contextlib
import sys

from followspot_client import Client, FollowspotError
from followspot_client.video import read_video


def count(source: str, server: str) -> None:
    first_seen: dict[int, float] = {}
    last_seen: dict[int, float] = {}
    with Client(server) as client, client.create_session() as session, contextlib.suppress(KeyboardInterrupt):
        for result in session.stream(read_video(source)):
            for target in result.targets:
                # Someone who is lost and recovered keeps their id, and so counts once.
                if target.state == "tracking":
                    first_seen.setdefault(target.id, result.timestamp)
                    last_seen[target.id] = result.timestamp
    for visitor, arrived in first_seen.items():
        print(f"visitor {visitor}: from {arrived:.1f} s to {last_seen[visitor]:.1f} s")
    print(f"visitors: {len(first_seen)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video file, a camera's number or a stream address")
    parser.add_argument("--server", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()
    try:
        count(arguments.source, arguments.server)
    except FollowspotError as error:
        sys.exit(str(error))
