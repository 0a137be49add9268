"""Tags, as a query string holds them."""

from collections.abc import Mapping

from errorhub_client.errors import HubError


def listed(tags: Mapping[str, str] | None) -> str | None:
    """With `=` between name and value, either may hold a colon."""
    for name, value in (tags or {}).items():
        if not (name.strip() and str(value).strip()) or "=" in name:
            raise HubError("A tag is NAME=VALUE, and neither may be empty.")
        if "," in f"{name}{value}":
            raise HubError(f"The tag {name!r} holds a comma, which the hub would read as the start of another tag.")
    return ",".join(f"{name}={value}" for name, value in sorted(tags.items())) if tags else None
