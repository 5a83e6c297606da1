"""What has been spent, and the budgets, caps and pace that bound it."""
