"""What a search reads and keeps. Nothing here knows a strategy."""
