"""The losses, as pure functions. Each gives one value for each example of the batch."""
