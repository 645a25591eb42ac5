//! Turns flags, configuration and defaults into the plan of a run.
