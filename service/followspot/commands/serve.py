"""`followspot serve`."""

import gc
import os
from typing import Annotated

import typer


def serve(
    host: Annotated[
        str | None,
        typer.Option(
            help="The address to listen on. Any but loopback needs a key.", show_default="127.0.0.1"
        ),
    ] = None,
    port: Annotated[int | None, typer.Option(help="0 picks a free one.", show_default="8000")] = None,
) -> None:
    """Serve the REST API, the stream and the web page.

    Further settings come from FOLLOWSPOT_* variables. The key is FOLLOWSPOT_API_KEY.
    """
    # Threads go across sessions. BLAS reads this when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until warm-up begins: collecting during the imports is a tenth of the start-up

    from followspot.server.running import run_server
    from followspot.server.settings import read_settings

    run_server(read_settings(host=host, port=port))
