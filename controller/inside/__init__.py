"""What runs inside an agent's run, and the files through which it and the controller talk."""
