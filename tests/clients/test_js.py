from pathlib import Path

from tests.clients.tools import KEY, needs_node, output_of


@needs_node
def test_the_javascript_sdk(keyed_server, folder):
    variables = {"SERVER": keyed_server.url, "FOLLOWSPOT_API_KEY": KEY, "FRAMES": str(folder / "frames")}
    report = output_of(
        "node", "--test", "--test-reporter=tap", Path(__file__).with_name("sdk.test.mjs"), variables=variables
    )
    assert "ok 1 - a session's life" in report
