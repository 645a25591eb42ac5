//! All that we know of each language and its tools. To add one, give it a module and a line in [`ALL`].

mod all;
mod ecosystem;
mod go;
mod javascript;
mod others;
mod python;
pub mod rust;

pub use all::*;
pub use ecosystem::*;
