"""harnessgen's side units: keep-awake, the notifier, the daily report and webhooks."""
