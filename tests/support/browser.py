from axe_playwright_python.sync_playwright import Axe

from tests.support.people import PASSWORD
from tests.support.runs import as_bytes

BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]

# A browser logs every refusal as an error, and tests ask for these.
PROVOKED = ("status of 413", "status of 422")

PHONE = {"width": 360, "height": 740}


def accessible(page):
    page.wait_for_load_state("networkidle")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []


def fits_a_phone(page):
    desktop = page.viewport_size
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.set_viewport_size(desktop)


def joined(page, hub, project, name=None):
    page.goto(hub.output("invite", project.partition("/")[0], "--role", "owner"))
    page.get_by_label("Email").fill(f"{name or ''}{project.partition('/')[0]}@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def as_file(name, content):
    return {"name": name, "mimeType": "application/json", "buffer": as_bytes(content)}
