"""`harnessgen top`: every harness on one screen."""
