from apps.llm import dialogue
from tests.support.scripted import Reply

SCHEMA = dialogue.object_schema(step={"type": "integer"})


def answer(api):
    progress = dialogue.Progress()
    dialogue.ask(api.actor.team, "test", dialogue.Question("only", "", "Answer.", "Which?", dict, SCHEMA), progress)
    return progress.exchanges[0].answer


def test_the_schema_is_sent(ours, model):
    model.script = [{"step": 2}]
    assert answer(ours) == {"step": 2}
    assert model.bodies[0]["response_format"]["json_schema"]["schema"] == SCHEMA


def test_a_schema_that_the_server_refuses_is_dropped(ours, model):
    model.script = [Reply({"error": {"message": "This response_format type is unavailable now"}}, 400), {"step": 2}]
    assert answer(ours) == {"step": 2}
    assert ["response_format" in body for body in model.bodies] == [True, False]
