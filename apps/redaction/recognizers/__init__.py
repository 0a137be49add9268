"""One rule for each kind of credential or identifier. Presidio runs them."""
