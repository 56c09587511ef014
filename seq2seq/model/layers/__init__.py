"""The parts of a model. Calling a layer records its forward pass, and notes how to record its backward pass."""
