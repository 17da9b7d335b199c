"""What people read about a run. Everything here reads only a run folder."""
