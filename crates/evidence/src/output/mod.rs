//! Reads what test runners print or report, in bounded memory, however much it is.

mod junit;
mod places;
mod reader;
#[cfg(test)]
mod tests;

pub use crate::tally::{Names, Sign, Tally, Totals};
pub use junit::JunitReader;
pub use places::{Place, places};
pub use reader::Reader;
