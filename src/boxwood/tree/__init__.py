"""The one fitted form that every learner produces, and how rows pass through it."""
