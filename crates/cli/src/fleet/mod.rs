//! Standing agents: discovery, lint, dispatch and launch.
