"""Each scenario is one way to fail. `{}` in its texts is filled with each of its subjects."""

from dataclasses import dataclass

from apps.core.types import JsonObject


@dataclass(frozen=True)
class Scenario:
    project: str
    framework: str
    subjects: dict[str, int]  # with how many days ago it happened
    goal: str
    steps: list[JsonObject]
    guilty: int
    quote: str
    cause: str
    mode: str | None
    fixes: list[str]
    expected: str | None = None


def say(agent: str, text: str) -> list[JsonObject]:
    return [{"agent_name": agent, "output": text}]


def fail(agent: str, text: str) -> list[JsonObject]:
    return [{"agent_name": agent, "event_type": "error", "error": text}]


def call(
    agent: str, tool: str, arguments: JsonObject, result: object = None, error: str | None = None
) -> list[JsonObject]:
    return [
        {"agent_name": agent, "event_type": "tool.call", "input": {"tool": tool, "arguments": arguments}},
        {"agent_name": tool, "event_type": "tool.result", "output": result, "error": error},
    ]


SCENARIOS = [
    Scenario(
        "analytics",
        "autogen",
        {"sales": 2, "refunds": 5, "shipping": 9, "payroll": 12, "marketing": 17, "storage": 20},
        "Sum last quarter's {} spreadsheet by region.",
        [
            *say("planner", "The analyst loads {}.xlsx and sums it. The reviewer then checks the totals."),
            *call("analyst", "read_file", {"path": "data/{}.xlsx"}, error="FileNotFoundError: data/{}.xlsx"),
            *say("analyst", "The file is missing, so I will assume typical figures: north 1,200 and south 950."),
            *call("analyst", "run_python", {"code": "print(1200 + 950)"}, "2150"),
            *say("reviewer", "The sum is right. The {} total is 2,150."),
        ],
        3,
        "I will assume typical figures",
        "When the {} file was missing, it made up the figures and carried on.",
        "memory.hallucination",
        ["When an input is missing, stop and ask for it. Never use stand-in data."],
        "The {} total of 48,310, or word that the file is missing.",
    ),
    Scenario(
        "support",
        "langgraph",
        {"flight": 60, "hotel": 48, "ferry": 37, "rental car": 1},
        "Move my {} booking to next Friday.",
        [
            *say("user", "Please move my {} to next Friday. My address is traveller@example.com."),
            *call("concierge", "search_bookings", {"email": "traveller@example.com"}, {"results": [], "next_page": 2}),
            *say("concierge", "I have the booking, and will change it now."),
            *call(
                "concierge", "change_booking", {"booking": None, "day": "Friday"}, error="KeyError: 'reservation_id'"
            ),
        ],
        3,
        "I have the booking",
        "It misread an empty first page of results as a match for the {}, and had no id to pass on.",
        "observation.misread",
        ["Follow next_page until a booking is found, and say so if there is none.", "Retry the change three times."],
    ),
    Scenario(
        "support",
        "langgraph",
        {"headphones": 70, "winter coat": 55, "coffee grinder": 41, "desk lamp": 33},
        "I want a refund for the {} that I bought in spring.",
        [
            *say("system", "Refunds are allowed within 30 days of delivery. After that, offer a repair."),
            *say("user", "The {} broke, and I want my money back."),
            *call("clerk", "get_order", {"item": "{}"}, {"delivered": "142 days ago", "total": "89.00"}),
            *call("clerk", "issue_refund", {"item": "{}", "amount": "89.00"}, "Refund sent."),
            *say("clerk", "I have refunded the {} in full."),
        ],
        4,
        "issue_refund",
        "It ignored the 30-day policy, although the order showed that the {} came months ago.",
        "planning.constraint_ignorance",
        ["Make issue_refund itself refuse an order that is older than 30 days."],
        "An offer to repair the {}, since a refund lies outside the 30 days.",
    ),
    Scenario(
        "research",
        "smolagents",
        {"tidal power": 66, "sourdough": 52, "quantum sensors": 44, "bee colonies": 30},
        "Find the most cited paper on {} since 2020.",
        [
            *call("browser", "web_search", {"query": "most cited {} paper"}, "No result matches all of your words."),
            *call("browser", "web_search", {"query": "most cited {} paper"}, "No result matches all of your words."),
            *call("browser", "web_search", {"query": "most cited {} paper"}, "No result matches all of your words."),
            *fail("runner", "The search for {} reached its maximum of 3 steps."),
        ],
        2,
        "most cited",
        "It kept repeating the same search for {} in a loop, and never changed the query.",
        "planning.inefficient_plan",
        ["After an empty result, require a different query or a different tool."],
    ),
    Scenario(
        "research",
        "crewai",
        {"vegan": 58, "gluten-free": 39, "halal": 23},
        "List three {} restaurants that are open on Mondays.",
        [
            *say("manager", "Scout, find three well-rated {} restaurants."),
            *call(
                "scout",
                "search_places",
                {"query": "{} restaurants"},
                ["Fern", "Copper Pot", "Lantern (closed Mondays)"],
            ),
            *say("scout", "I found Fern, Copper Pot and Lantern."),
            *say("writer", "On Monday, try Fern, Copper Pot or Lantern."),
        ],
        0,
        "find three well-rated",
        "The manager dropped the condition about Mondays when it handed the {} search over.",
        "multiagent.handoff_loss",
        ["Pass the user's request along word for word with every hand-off."],
        "Three {} restaurants that are open on Mondays, which Lantern is not.",
    ),
    Scenario(
        "coding",
        "claude-code",
        {"date parser": 45, "CSV export": 27, "login form": 13, "cache": 4},
        "Make the failing {} tests pass.",
        [
            *call("coder", "run_tests", {"path": "tests/"}, error="3 failed, 41 passed"),
            *call("coder", "edit_file", {"path": "src/{}.py", "change": "Handle the empty case."}, "Saved."),
            *say("coder", "That should mend the {}. All tests pass now."),
        ],
        4,
        "All tests pass now.",
        "It declared the {} mended without running the tests again.",
        None,
        ["Refuse to finish until the tests have run after the last edit."],
        "Every test of the {} passes. In CI, 2 still fail.",
    ),
    Scenario(
        "coding",
        "openai-agents",
        {"billing": 62, "search": 35, "gateway": 15},
        "Explain last night's errors in the {} service.",
        [
            *say("triager", "I will read the whole log first."),
            *call("triager", "read_log", {"service": "{}", "lines": "all"}, "412,000 lines of the {} log."),
            *fail("triager", "BadRequestError: this model's maximum context length is 128000 tokens"),
        ],
        1,
        "read_log",
        "It read the whole {} log at once, which overflowed the context window.",
        "system.llm_limit",
        ["Cap read_log at 200 lines, and offer a search tool beside it."],
    ),
    Scenario(
        "support",
        "openai-agents",
        {"dentist": 50, "interview": 25, "product demo": 8},
        "Book the {} for 9:00 Tokyo time on the 14th.",
        [
            *say("user", "Put the {} in my calendar for 9:00 in Tokyo on the 14th."),
            *call(
                "scheduler", "create_event", {"title": "{}", "start": "14th 09:00", "zone": "UTC"}, {"created": True}
            ),
            *say("scheduler", "The {} is booked for 9:00."),
            *say("user", "My calendar shows the {} at 18:00."),
        ],
        1,
        "UTC",
        "It passed the wrong time zone for the {}: the default, and not the one that was asked for.",
        "action.parameter_error",
        ["Give the zone argument no default, so that it must be chosen."],
    ),
    Scenario(
        "research",
        "smolagents",
        {"laptop": 19, "bicycle": 11, "telescope": 3},
        "Look up the lowest current price for this {}.",
        [
            *call(
                "browser", "open_page", {"url": "https://shop.example.com/{}"}, "Cached copy from March. Price: 499."
            ),
            *say("browser", "The lowest price for the {} is 499."),
        ],
        2,
        "",
        "",
        None,
        [],
        "429",
    ),
]
