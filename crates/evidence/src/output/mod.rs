//! Reads what test runners print or report, in bounded memory, however much it is.

mod junit;
mod reader;
#[cfg(test)]
mod tests;

pub use crate::tally::{Names, Sign, Tally, Totals};
pub use junit::JunitReader;
pub use reader::Reader;
