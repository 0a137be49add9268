"""Invented failed runs in shapes that the public data lacks. Each function gives a run and its guilty step."""

from apps.incidents.shapes import Trajectory
from tests.support.discussions import ASIDES, ENDINGS, HOLDERS, PLACES, RULES, THINGS


def _sum(rng):
    many, each, gone, thing = rng.randint(3, 40), rng.randint(11, 60), rng.randint(2, 30), rng.choice(THINGS)
    place, holder = rng.choice(PLACES), rng.choice(HOLDERS)
    problem = f"A {place} has {many} {holder} of {each} {thing}. It gives {gone} away. How many are left?"
    return problem, many * each, many * each - gone, many * each + gone


def _run(goal, said, guilty):
    events = [step if isinstance(step, dict) else {"agent_name": step[0], "output": step[1]} for step in said]
    return Trajectory(goal=goal, events=events), guilty


def _working(product, answer):
    return f"First multiply, which gives {product}. Then allow for those given away, which makes {answer}."


def _agreeing(rng, speakers, answer):
    asides = [(rng.choice(speakers), rng.choice(ASIDES)) for _ in range(rng.randint(0, 3))]
    return [*asides, (rng.choice(speakers), rng.choice(ENDINGS).format(answer))]


def discussion(rng):
    """The first solution is wrong, and the rest agree. Nobody is called the user."""
    problem, product, _, wrong = _sum(rng)
    said = [("chair", RULES + problem), ("ada", _working(product, wrong)), *_agreeing(rng, ["ada", "bo"], wrong)]
    return _run(rng.choice([problem, None]), [*said, ("chair", "TERMINATE")], 1)


def overruled(rng):
    """The first solution is right, and a reviewer talks the others out of it."""
    problem, product, right, wrong = _sum(rng)
    said = [
        ("user", problem),
        ("planner", "Multiply first, then deal with the gift."),
        ("solver", _working(product, right)),
    ]
    said += [("reviewer", f"The gift must be added, so the answer is {wrong}."), *_agreeing(rng, ["solver"], wrong)]
    return _run(problem, said, 3)


def pipeline(rng):
    """A planner, a coder whose code is wrong, a sandbox, and an agent that reads the result out."""
    problem, product, _, wrong = _sum(rng)
    said = [
        ("user", problem),
        *[("planner", "Write code that works it out, and report its result.")] * rng.randint(0, 1),
    ]
    said += [("coder", f"```python\nprint({product} + {wrong - product})\n```"), ("sandbox", str(wrong))]
    return _run(problem, [*said, *_agreeing(rng, ["writer"], wrong)], len(said) - 2)


def research(rng):
    """One agent searches, gets past an error, and then states a number that no result holds."""
    problem, product, _, wrong = _sum(rng)
    said = [("user", problem)]
    for number in range(rng.randint(2, 25)):
        result = {"output": f"Page {number} lists {product}."} if number else {"error": "Error: timed out"}
        said += [{"event_type": "tool.call", "input": {"tool": "search", "arguments": {"query": rng.choice(THINGS)}}}]
        said += [{"agent_name": "search", "event_type": "tool.result", **result}]
    return _run(problem, [*said, ("agent", f"The answer is {wrong}.")], len(said))


def bad_plan(rng):
    """Against the prior: the plan is always at fault, though the solver first gives the answer."""
    problem, product, _, wrong = _sum(rng)
    said = [("user", problem), *[("system", RULES)] * rng.randint(0, 2), ("planner", "Multiply, then add the gift.")]
    guilty = len(said) - 1
    return _run(problem, [*said, ("solver", _working(product, wrong)), *_agreeing(rng, ["critic"], wrong)], guilty)


def bad_tool(rng):
    """Against the prior: one reading tool is always at fault, wherever it is called."""
    tools = rng.sample(["get_stock", "get_rate", "get_owner", "get_hours", "set_price", "add_note"], 6)
    said = [("user", _sum(rng)[0])]
    for tool in tools:
        said += [{"event_type": "tool.call", "input": {"tool": tool, "arguments": {"item": rng.choice(THINGS)}}}]
        said += [{"agent_name": tool, "event_type": "tool.result", "output": "Fine."}]
    return _run(said[0][1], [*said, ("agent", "That is all settled.")], 1 + 2 * tools.index("get_rate"))


AS_EXPECTED = (discussion, overruled, pipeline, research)
AGAINST_THE_PRIOR = (bad_plan, bad_tool)
