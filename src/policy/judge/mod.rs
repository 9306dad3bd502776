//! From what was read about a control to what pressing it would do.

mod foreign;
mod keys;
mod press;
mod request;
mod request_body;
mod sql;
#[cfg(test)]
mod tests;
mod tool_name;

pub use self::foreign::judge_arguments;
pub use self::request::{WebRequest, judge_request};
pub use self::sql::judge as judge_sql;
pub use self::tool_name::judge_tool;
pub(super) use keys::KEYS;
pub use keys::{Reach, pick};

use super::Lexicon;

/// Judges input to one app.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub lexicon: &'a Lexicon,
    /// The language that the app runs in, such as `de_DE.UTF-8`.
    pub locale: &'a str,
    /// The app is a terminal.
    pub terminal: bool,
    pub file_manager: bool,
}
