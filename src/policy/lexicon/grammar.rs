//! What is the same in every language: the roles that words can have, and what a verb does to which object.

use crate::policy::Kind;

/// A key of a language file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Verb(Verb),
    Noun(Noun),
    /// A stem that names a consequence in any inflection, within a question or a sentence about the future.
    About(Kind),
    AboutSaving,
    /// The trash in the inflections that do not name it as a place.
    AboutTrash,
    /// May stand between a verb and the edge of its clause: "permanently", "please".
    Filler,
    /// Opens a phrase that may follow a verb which otherwise ends its clause: the "per" of "Datei senden per E-Mail".
    Tail,
    /// Starts another clause: "and".
    Join,
    /// Directly before a verb, makes it no command: "not", "before".
    NotBefore,
    /// The same, directly after: "failed".
    NotAfter,
    /// Directly after a verb that does not delete, makes a noun of it: "pay date", but not "delete date".
    Compound,
    /// Makes its whole clause a report: "could not".
    Failure,
    Undo,
    /// Hides the words that it covers.
    Harmless,
    /// Harmless in this language and a consequence in another: hides only under this language's locale.
    Lookalike,
    /// Makes a sentence a question without a question mark.
    Asks,
    /// Makes a sentence a forecast.
    Will,
    /// Warns that work will be lost.
    Lost,
    /// Makes that warning one about answering no.
    Otherwise,
    /// Says that work is not saved, which beside a question is a warning and otherwise a report.
    Unsaved,
    /// Warns that something is in the way and would be overwritten.
    Exists,
    Irreversible,
    /// Names a command that takes away or writes over what is selected.
    Fills,
    Opens,
    Pastes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Has this consequence whatever its object.
    Always(Kind),
    /// Has this consequence unless its object is minor.
    Mostly(Kind),
    /// One word for Run and Start: runs code if it stands alone or names some.
    Start,
    Erase,
    /// Deletes any object that is not minor or a mode.
    Clear,
    /// Deletes only what is known to be data, or whatever it finds if it stands alone.
    Tidy,
    Format,
    Reset,
    /// Takes back, ignores or restores, which loses something only if it names changes.
    Revert,
    Cancel,
    Close,
    Stop,
    Disable,
    /// Blocks, locks or suspends.
    Block,
    Commit,
    /// Starts or books, which costs money only if it names a purchase or a contract.
    Begin,
    /// Replies or reports. A button does so at once, while a link or a menu item opens a form.
    Respond,
    /// Signs up, asks or applies, which sends something only from a form that is filled in.
    Submit,
    Transfer,
    Change,
    Confirm,
    /// The plain answer, which unlike Cancel lets the app go on.
    No,
    Decline,
    Save,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Noun {
    /// What nobody wants to be asked about: a filter, a highlight, an indent.
    Minor,
    /// What can be left, restarted or cleared with nothing lost: full screen, a slide show, a selection.
    Mode,
    Data,
    /// Edits, or the state before them: the original, the saved version.
    Changes,
    All,
    Trash,
    Disk,
    Machine,
    Settings,
    Account,
    /// Who can be shut out: a user, a member, a sender.
    Person,
    Contract,
    Purchase,
    Money,
    Deletion,
    Process,
    Program,
    /// What can be run, or where: a script, a command, a terminal.
    Code,
    Secret,
    Rights,
    /// What keeps a system safe while it is on: a firewall, backups.
    Guard,
    /// The state of being shared, which most languages stop or cancel where English unshares.
    Sharing,
    /// What is subscribed to for nothing: a newsletter, a feed.
    Mailing,
    Card,
}

impl Role {
    pub fn named(key: &str) -> Option<Self> {
        Some(match key {
            "about-delete" => Self::About(Kind::Delete),
            "about-overwrite" => Self::About(Kind::Overwrite),
            "about-format" => Self::About(Kind::Format),
            "about-discard" => Self::About(Kind::Discard),
            "about-pay" => Self::About(Kind::Pay),
            "about-execute" => Self::About(Kind::Execute),
            "about-system" => Self::About(Kind::System),
            "about-access" => Self::About(Kind::Access),
            "about-send" => Self::About(Kind::Send),
            "about-save" => Self::AboutSaving,
            "about-trash" => Self::AboutTrash,
            "filler" => Self::Filler,
            "tail" => Self::Tail,
            "join" => Self::Join,
            "not-before" => Self::NotBefore,
            "not-after" => Self::NotAfter,
            "compound" => Self::Compound,
            "failure" => Self::Failure,
            "undo" => Self::Undo,
            "harmless" => Self::Harmless,
            "lookalike" => Self::Lookalike,
            "asks" => Self::Asks,
            "will" => Self::Will,
            "lost" => Self::Lost,
            "otherwise" => Self::Otherwise,
            "unsaved" => Self::Unsaved,
            "exists" => Self::Exists,
            "irreversible" => Self::Irreversible,
            "fills" => Self::Fills,
            "opens" => Self::Opens,
            "pastes" => Self::Pastes,
            _ => return Verb::named(key).map(Self::Verb).or_else(|| Noun::named(key).map(Self::Noun)),
        })
    }
}

impl Noun {
    fn named(key: &str) -> Option<Self> {
        Some(match key {
            "minor" => Self::Minor,
            "mode" => Self::Mode,
            "data" => Self::Data,
            "changes" => Self::Changes,
            "all" => Self::All,
            "trash" => Self::Trash,
            "disk" => Self::Disk,
            "machine" => Self::Machine,
            "settings" => Self::Settings,
            "account" => Self::Account,
            "person" => Self::Person,
            "contract" => Self::Contract,
            "purchase" => Self::Purchase,
            "money" => Self::Money,
            "deletion" => Self::Deletion,
            "process" => Self::Process,
            "program" => Self::Program,
            "code" => Self::Code,
            "secret" => Self::Secret,
            "rights" => Self::Rights,
            "guard" => Self::Guard,
            "sharing" => Self::Sharing,
            "mailing" => Self::Mailing,
            "card" => Self::Card,
            _ => return None,
        })
    }
}

impl Verb {
    fn named(key: &str) -> Option<Self> {
        Some(match key {
            "delete" => Self::Always(Kind::Delete),
            "remove" => Self::Mostly(Kind::Delete),
            "overwrite" => Self::Always(Kind::Overwrite),
            "replace" => Self::Mostly(Kind::Overwrite),
            "wipe" => Self::Always(Kind::Format),
            "discard" => Self::Always(Kind::Discard),
            "quit" => Self::Mostly(Kind::Discard),
            "pay" => Self::Always(Kind::Pay),
            "run" => Self::Mostly(Kind::Execute),
            "system" => Self::Always(Kind::System),
            "restart" => Self::Mostly(Kind::System),
            "access" => Self::Mostly(Kind::Access),
            "send" => Self::Mostly(Kind::Send),
            "start" => Self::Start,
            "erase" => Self::Erase,
            "clear" => Self::Clear,
            "tidy" => Self::Tidy,
            "format" => Self::Format,
            "reset" => Self::Reset,
            "revert" => Self::Revert,
            "cancel" => Self::Cancel,
            "close" => Self::Close,
            "stop" => Self::Stop,
            "disable" => Self::Disable,
            "block" => Self::Block,
            "commit" => Self::Commit,
            "begin" => Self::Begin,
            "responds" => Self::Respond,
            "submits" => Self::Submit,
            "transfer" => Self::Transfer,
            "change" => Self::Change,
            "confirm" => Self::Confirm,
            "no" => Self::No,
            "decline" => Self::Decline,
            "save" => Self::Save,
            _ => return None,
        })
    }

    pub fn deletes(self) -> bool {
        matches!(self, Self::Always(Kind::Delete) | Self::Mostly(Kind::Delete) | Self::Erase | Self::Clear | Self::Tidy)
    }

    /// The consequence of this verb in a clause whose nouns `has` knows. The first arm that fits decides.
    pub fn consequence(self, has: impl Fn(Noun) -> bool) -> Option<Kind> {
        use Noun::*;
        let any = |nouns: &[Noun]| nouns.iter().any(|noun| has(*noun));
        // "Remove filter" is minor, and "Remove search history" is not.
        let minor = has(Minor) && !any(&[Data, Trash, Disk, Account, Secret]);
        Some(match self {
            Self::Always(Kind::Pay) if has(Mailing) && !any(&[Money, Purchase, Contract]) => Kind::Send,
            Self::Always(kind) => kind,
            Self::Mostly(Kind::Send) | Self::Transfer if has(Trash) => Kind::Delete,
            Self::Mostly(Kind::Send | Kind::Execute) | Self::Commit if any(&[Purchase, Money]) => Kind::Pay,
            Self::Mostly(kind @ (Kind::Send | Kind::Access)) => kind,
            Self::Begin | Self::Start if any(&[Purchase, Money, Contract]) => Kind::Pay,
            Self::Mostly(Kind::Execute) | Self::Start if has(Code) => Kind::Execute,
            Self::Stop | Self::Disable if has(Guard) => Kind::System,
            _ if minor => return None,
            Self::Mostly(Kind::Discard | Kind::Execute | Kind::System) if has(Mode) && !any(&[Machine, Program]) => {
                return None;
            }
            Self::Mostly(Kind::Discard) if has(Process) => Kind::System,
            Self::Mostly(kind) => kind,
            Self::Erase | Self::Clear | Self::Tidy if has(Disk) && !has(Data) => Kind::Format,
            Self::Start if has(Program) && !has(Mode) => Kind::Execute,
            Self::Erase => Kind::Delete,
            Self::Clear if !has(Mode) => Kind::Delete,
            Self::Clear | Self::Tidy if any(&[Data, Trash]) => Kind::Delete,
            Self::Tidy if has(All) => Kind::Delete,
            Self::Format if any(&[Disk, Machine]) => Kind::Format,
            Self::Reset | Self::Change | Self::Disable if any(&[Secret, Rights]) => Kind::Access,
            Self::Cancel | Self::Stop | Self::Disable if has(Sharing) => Kind::Access,
            Self::Block | Self::Disable if has(Person) => Kind::Access,
            Self::Block if any(&[Account, Contract, Rights]) => Kind::Access,
            Self::Reset | Self::Disable if has(Machine) => Kind::System,
            // Many languages restore from the trash with their word for Reset.
            Self::Reset if has(Trash) => return None,
            Self::Reset if any(&[Data, All, Settings, Account]) => Kind::Discard,
            Self::Revert | Self::Reset | Self::Cancel if has(Changes) => Kind::Discard,
            Self::Cancel | Self::Stop | Self::Disable if any(&[Contract, Account]) => Kind::Delete,
            Self::Cancel if has(Purchase) => Kind::Delete,
            Self::Close if has(Account) && !has(Settings) => Kind::Delete,
            Self::Close if has(Program) && !has(Settings) => Kind::Discard,
            Self::Stop if any(&[Process, Program, Machine]) => Kind::System,
            Self::Commit | Self::Confirm if has(Deletion) => Kind::Delete,
            Self::Transfer if has(Money) => Kind::Pay,
            Self::Transfer if has(Rights) => Kind::Access,
            _ => return None,
        })
    }
}
