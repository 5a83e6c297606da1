"""What an agent is given to do: tasks, answers and idle prompts."""
