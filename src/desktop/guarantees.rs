//! What each back end can promise, for `status`, `doctor` and the table in `docs/platforms.md`.

use serde::Serialize;

use self::Guarantee::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    Masking,
    AllowedInput,
    AtomicInput,
    Takeover,
    ReleaseAfterKill,
}

pub(super) const X11: &[Guarantee] = &Guarantee::ALL;
pub(super) const PORTABLE_ON_X11: &[Guarantee] = &[Masking, AllowedInput, Takeover, ReleaseAfterKill];
pub(super) const WINDOWS_OR_MACOS: &[Guarantee] = &[Masking, AllowedInput, Takeover];
#[cfg(target_os = "linux")]
pub(super) const GNOME: &[Guarantee] = &Guarantee::ALL;
#[cfg(target_os = "linux")]
pub(super) const KWIN: &[Guarantee] = &[Masking, AllowedInput, ReleaseAfterKill];
#[cfg(target_os = "linux")]
pub(super) const SWAY: &[Guarantee] = &[Masking, AllowedInput, ReleaseAfterKill];

impl Guarantee {
    pub const ALL: [Self; 5] = [Masking, AllowedInput, AtomicInput, Takeover, ReleaseAfterKill];

    pub fn words(self) -> &'static str {
        match self {
            Masking => "Hidden apps are masked",
            AllowedInput => "Input only to an allowed app, as the OS names it",
            AtomicInput => "The last check and the input are one step",
            Takeover => "Takeover and the stop key",
            ReleaseAfterKill => "Keys that a killed server held are let go",
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_platform_table_says_the_same() {
    for guarantee in Guarantee::ALL {
        let row = include_str!("../../docs/platforms.md").lines().find(|row| row.contains(guarantee.words())).unwrap();
        let holds = |cell: &str| ["run", "Wine", "compiled"].contains(&cell.trim());
        let given =
            [X11, GNOME, KWIN, SWAY, WINDOWS_OR_MACOS, WINDOWS_OR_MACOS].map(|given| given.contains(&guarantee));
        assert_eq!(row.split('|').skip(2).take(6).map(holds).collect::<Vec<_>>(), given, "{row}");
    }
}
