//! The programs that standing agents need: git, `ak`, headless Pi and a terminal.

pub mod ak;
pub mod headless;
pub mod interrupt;
pub mod objects;
pub mod origin;
pub mod repo;
pub mod terminal;
