"""From source ids to target ids: beam search, the scorers that it asks, and the engine that batches them."""
