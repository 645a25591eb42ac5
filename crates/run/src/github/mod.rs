//! What is read from GitHub, through the user's own `gh`. It uses only what gh 2.45 has.

pub mod feedback;
pub mod gh;
pub mod issue;
mod people;
pub mod pull;
