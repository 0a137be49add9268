"""What is drawn from a run or a text to compare it with others. The index and queries both use it."""
