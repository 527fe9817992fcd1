"""Schedules: what the chamber is told and when, from the user's CSV to the board's table."""
