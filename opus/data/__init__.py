"""From a user's table to small integer codes: frames, columns, schema, encoded table."""
