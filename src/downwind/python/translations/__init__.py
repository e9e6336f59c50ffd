"""What each call comes to in a run that translates. `dispatch` asks these modules before it asks `libraries`."""
