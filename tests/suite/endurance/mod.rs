//! Races, kills, load and broken surroundings. `scripts/endure` runs them at full length.

mod faults;
mod kills;
mod limits;
mod load;
mod races;

/// How often to do something.
fn times(quick: usize, full: usize) -> usize {
    if std::env::var_os("ENDURE").is_some() { full } else { quick }
}
