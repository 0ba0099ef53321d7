"""From files, frames and arrays to a schema and encoded columns."""
