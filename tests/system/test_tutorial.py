from tests.support.hub import Hub, eventually
from tests.support.typed_pages import assert_shows, steps_of, type_in


def test_every_command_works_and_prints_what_the_page_shows(postgres, tmp_path):
    with Hub() as hub:  # a new one without an LLM, as the reader's is
        (serve, banner), *steps = steps_of("tutorial.md", hub.start())
        assert serve == "python3 deploy/hub.py serve\n"  # installs, and then runs what `start` has run
        eventually(lambda: "/join/" in hub.log.read_text())
        assert_shows(banner, hub.log.read_text())
        type_in(steps, hub, tmp_path)
