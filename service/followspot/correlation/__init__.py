"""A correlation filter on gradient and colour features, and what refines its answer."""
