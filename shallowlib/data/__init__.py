"""Private: data sources, batched augmentation and the built-in shapes set."""
