"""What a model's job may read, where its data cannot be followed from a read to the fit."""
