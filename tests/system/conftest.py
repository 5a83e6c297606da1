from real_agents import agent_host, agent_programs

__all__ = ["agent_host", "agent_programs"]
