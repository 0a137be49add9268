"""The variables that tell SDKs where their provider is: where each points now, and how to point it at the proxy."""

from collections.abc import Mapping

import httpx

from errorhub_client.replay.tape import ReplayError

HOST = "127.0.0.1"

# For each provider: its variables, and where its SDK goes without them. After the SDK's own come those that litellm,
# LangChain and LlamaIndex read.
PROVIDERS = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"): "https://api.anthropic.com",
    ("AZURE_OPENAI_ENDPOINT",): None,
    ("AZURE_API_BASE",): None,
}


def find(environment: Mapping[str, str]) -> dict[str, httpx.URL]:
    """A variable that is not set goes where another of its provider's does."""
    found: dict[str, httpx.URL] = {}
    for names, default in PROVIDERS.items():
        given = {name: _checked(name, environment[name]) for name in names if environment.get(name, "").strip()}
        if fallback := next(iter(given.values()), default and httpx.URL(default)):
            found |= {name: given.get(name, fallback) for name in names}
    if "AZURE_OPENAI_ENDPOINT" in found and not environment.get("OPENAI_API_BASE"):
        del found["OPENAI_API_BASE"]  # LangChain's client for Azure refuses to start with it
    return found


def target(base: httpx.URL, path: str, query: str) -> httpx.URL:
    """litellm takes Anthropic's base with or without the start of its route."""
    start = base.raw_path.decode().partition("?")[0].rstrip("/")
    if path.startswith("/v1/messages"):
        start = start.removesuffix("/v1/messages").removesuffix("/v1")
    query = "&".join(filter(None, [base.query.decode(), query]))
    return base.copy_with(raw_path=f"{start}{path or '/'}{'?' * bool(query)}{query}".encode())


def shown(url: httpx.URL) -> str:
    """Without the parts that can hold a credential."""
    return f"{url.scheme}://{url.netloc.decode()}"


def past_other_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """A company's proxy cannot reach this machine's loopback, so the agent must not send its calls there."""
    variables = {"OPENAI_PROXY": ""} if environment.get("OPENAI_PROXY") else {}
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
    has_proxy = any(value and name.lower() in ("http_proxy", "all_proxy") for name, value in environment.items())
    if has_proxy and exempt.strip() != "*":
        variables |= dict.fromkeys(["no_proxy", "NO_PROXY"], f"{exempt},{HOST}".lstrip(","))
    return variables


def _checked(name: str, given: str) -> httpx.URL:
    try:
        url = httpx.URL(given.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ReplayError(f"{name} must be a URL that starts with http:// or https://.")
    return url
