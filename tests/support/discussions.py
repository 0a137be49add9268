"""Invented runs with no tools, in which agents discuss a sum. The same sums recur, some with other numbers."""

import random

from apps.incidents.shapes import Trajectory

THINGS = ["apples", "tiles", "stamps", "bolts", "tickets", "seeds", "bricks", "coins", "eggs", "pens", "cups", "nails"]
PLACES = ["shop", "school", "farm", "club", "depot", "museum", "bakery", "garage", "library", "harbour"]
HOLDERS = ["boxes", "crates", "bags", "trays", "shelves", "carts"]
RULES = (
    "Work on the problem below together. Reason in small steps, check the arithmetic of the others, keep fractions "
    "exact, and say so plainly when you disagree. When you are sure, state the result and end the discussion.\n\n"
)
ENDINGS = ["The answer is {}.", "So we get \\boxed{{{}}}.", "That leaves **{}** in all, after 2 steps.", "Result: {}.0"]
ASIDES = ["I agree with that.", "Let me check it again.", "The steps look sound.", "One moment, I will recount."]


def discussions(tasks, repeats, seed=0):
    """Each run, whether it failed, and its task. Only the answer tells a failed run from a passed one."""
    rng, found = random.Random(seed), []
    for task in range(tasks):
        if task % 2 == 0:  # the next one differs in its numbers alone
            thing, place, holder = rng.choice(THINGS), rng.choice(PLACES), rng.choice(HOLDERS)
        many, each, gone = rng.randint(3, 40), rng.randint(11, 60), rng.randint(2, 30)
        problem = f"A {place} has {many} {holder} of {each} {thing}. It gives {gone} away. How many {thing} are left?"
        difficulty = rng.betavariate(0.7, 1.3)
        for _ in range(repeats):
            failed = rng.random() < difficulty
            slip = rng.choice([gone, 2 * gone, rng.randint(1, 99)]) if failed else 0
            found.append((_discussion(problem, many * each, many * each - gone + slip, rng), failed, str(task)))
    return found


def _discussion(problem, product, answer, rng):
    said = [
        ("chair", RULES + problem),
        ("solver", f"Step 1: multiply, which gives {product}. Step 2: that makes {answer}."),
    ]
    said += [(rng.choice(["critic", "solver"]), rng.choice(ASIDES)) for _ in range(rng.randint(0, 4))]
    said += [("critic", rng.choice(ENDINGS).format(answer)), ("chair", rng.choice(["TERMINATE", "Thank you both."]))]
    events = [{"agent_name": speaker, "output": text} for speaker, text in said]
    return Trajectory(goal=rng.choice([problem, RULES + problem, None]), events=events)
