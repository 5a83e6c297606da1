"""harnessgen's side units: keep-awake and the notifier."""
