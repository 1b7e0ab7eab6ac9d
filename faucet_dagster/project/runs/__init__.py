"""Makes the engine's job from a pipeline, and runs it with its observers attached."""
