"""Many runs in one table, and rating sheets."""
