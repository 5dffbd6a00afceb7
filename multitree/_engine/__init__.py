"""The compiled growers, and the routing of rows through a structure."""
