"""Records an unmodified agent's model calls on their way to the provider, and replays them up to an anchor."""

from errorhub_client.proxy.lifecycle import check, serving

__all__ = ["check", "serving"]
