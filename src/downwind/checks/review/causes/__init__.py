"""Each kind of thing that a pull request can get wrong."""
