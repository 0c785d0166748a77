"""Chen and Park's models: random Haar-like features, Fisher weights and gate, and PCA templates."""
