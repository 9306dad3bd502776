//! Races, kills, load and broken surroundings. `scripts/endure` runs them at full length.

mod faults;
mod kills;
mod limits;
mod load;
mod races;

use crate::support::times;
