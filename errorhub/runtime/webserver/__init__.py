"""What stands between the network and Django: it waits for slow clients, and bounds the memory of all requests."""
