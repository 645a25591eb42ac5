//! All that we know of each language and its tools. To add one, give it a module and a line in [`ALL`].

mod all;
mod cmake;
mod dialect;
mod ecosystem;
mod go;
mod javascript;
mod keyed;
mod make;
mod mise;
mod others;
mod printed;
mod python;
mod rust;
mod tap;

pub use all::*;
pub use dialect::{Dialect, Emptying};
pub use ecosystem::*;
