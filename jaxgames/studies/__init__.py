"""Many runs and matches as one study: sweeps, and reports."""
