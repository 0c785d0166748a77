"""Takes docs/page.png, of the page's drawn scene: python -m tests.clients.screenshot"""

from playwright.sync_api import expect, sync_playwright

from tests.clients.tools import ROOT, launch_chromium
from tests.servers import running_server

CHART_SECONDS = 10.3  # a little more than the charts show


def main():
    with running_server() as server, sync_playwright() as playwright, launch_chromium(playwright) as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 750})
        page.goto(server.url)
        expect(page.locator("#targets button")).to_have_count(2, timeout=30_000)
        page.wait_for_timeout(CHART_SECONDS * 1000)
        page.screenshot(path=ROOT / "docs" / "page.png")


if __name__ == "__main__":
    main()
