//! `land`, `undo`, `clean` and `verify` through the executable, against real git. They read only what a run stored,
//! so a shell script stands in for the team, and the run is stored as approved.

mod authors;
mod branches;
mod cleaning;
mod hooks;
mod interrupted;
mod landing;
mod property;
mod team;
mod world;
