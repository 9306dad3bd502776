//! Takes a script apart into everything that it would run, set or open, wherever that is nested.

use brush_parser::ast::{
    self, AndOr, AssignmentName, AssignmentValue, BinaryPredicate, Command, CommandPrefixOrSuffixItem, CompoundCommand,
    CompoundList, ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, RedirectList,
    SeparatorOperator, SimpleCommand, UnaryPredicate,
};
use brush_parser::word::{self, TildeExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

use super::command::{Known, Word};
use super::here_document;

/// The parser recurses and backtracks, so it is given nothing that could exhaust the stack or take long.
const DEEPEST: usize = 8;
const MOST_BLOCKS: usize = 300;
const STACK: usize = 256 << 20;

#[derive(Debug)]
pub enum Part {
    Run(Vec<Word>),
    /// What the next command gets as a here-document.
    Input(String),
    /// A variable gets a value. `exported`: for one command.
    Set {
        name: String,
        exported: bool,
        /// It gets each of these in turn. `None` if it may get any.
        values: Option<Vec<Word>>,
    },
    Open {
        target: Word,
        mode: Mode,
    },
    /// It parses, but what it does depends on text that is evaluated later.
    Opaque(String),
    /// What follows, up to the matching end, may not run, or runs in a shell of its own.
    Begin,
    /// A `cd` since the `Begin` may or may not have happened.
    Doubt,
    /// A `cd` since the `Begin` has no effect from here on.
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    Append,
}

/// The parts in the order in which they are written, inner ones first, or why the script cannot be read.
pub fn parse(script: &str) -> Result<Vec<Part>, String> {
    if script.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Err("it holds control characters".into());
    }
    if is_too_deep(script) {
        return Err("it is nested too deeply".into());
    }
    if here_document::may_end_early(script) {
        return Err("the end of a here-document is not on a line of its own".into());
    }
    let parsing = || {
        let parts = |script: &str| {
            let mut walk = Walk(Vec::new());
            walk.script(script).map(|()| walk.0)
        };
        here_document::parse_with(script, parts).map_or_else(|| parts(script), Ok)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, parsing);
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "the parser gave up".to_owned())?
    })
}

fn is_too_deep(script: &str) -> bool {
    let mut depths = script.chars().scan(0usize, |depth, c| {
        *depth = match c {
            '(' | '{' | '[' => *depth + 1,
            ')' | '}' | ']' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    let opens = |word: &&str| ["if", "while", "until", "for", "case", "coproc", "function", "!"].contains(word);
    let blocks = script.split(|c: char| !c.is_alphanumeric() && c != '!').filter(opens).count();
    depths.any(|depth| depth > DEEPEST) || blocks > MOST_BLOCKS
}

/// `a.{b,c}` as the words that it stands for. Anything less plain stays as it is, and counts as expanded.
fn alternatives(source: &str) -> Vec<String> {
    let is_plain = |part: &&str| !part.contains(['{', '}', '$', '`', '\\', '\'', '"']);
    let split = || {
        let (before, rest) = source.split_once('{')?;
        let (choices, after) = rest.split_once('}').filter(|(choices, _)| choices.contains(','))?;
        let words = choices.split(',').map(|choice| format!("{before}{choice}{after}")).filter(|word| !word.is_empty());
        [before, choices, after].iter().all(is_plain).then(|| words.collect())
    };
    split().unwrap_or_else(|| vec![source.to_owned()])
}

/// The text of `$'...'`, as far as its escapes are a tab or a line end.
fn spaces(text: &str) -> String {
    text.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")
}

/// As `bash -c` reads a script.
fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

struct Walk(Vec<Part>);

type Walked<T = ()> = Result<T, String>;

impl Walk {
    fn script(&mut self, script: &str) -> Walked {
        let program = Parser::new(script.as_bytes(), &options()).parse_program().map_err(|error| error.to_string())?;
        self.within(Part::Undo, |walk| program.complete_commands.iter().try_for_each(|list| walk.list(list)))
    }

    fn list(&mut self, list: &CompoundList) -> Walked {
        for item in &list.0 {
            let start = self.0.len();
            self.pipeline(&item.0.first.seq)?;
            self.0.push(Part::Begin);
            for next in &item.0.additional {
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
                if matches!(next, AndOr::Or(_)) {
                    self.0.extend([Part::Doubt, Part::Begin]);
                }
                self.pipeline(&pipeline.seq)?;
                if matches!(next, AndOr::Or(_)) {
                    self.0.extend([Part::Doubt, Part::Begin]);
                }
            }
            self.0.push(Part::Doubt);
            if matches!(item.1, SeparatorOperator::Async) {
                self.0.insert(start, Part::Begin);
                self.0.push(Part::Undo);
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, commands: &[Command]) -> Walked {
        match commands {
            [alone] => self.command(alone),
            _ => commands.iter().try_for_each(|command| self.within(Part::Undo, |walk| walk.command(command))),
        }
    }

    fn within(&mut self, end: Part, inner: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.0.push(Part::Begin);
        inner(self).map(|()| self.0.push(end))
    }

    fn command(&mut self, command: &Command) -> Walked {
        let redirects: &Option<RedirectList> = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.within(Part::Doubt, |walk| walk.compound(compound)).map(|()| redirects)?
            }
            Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| redirects)?,
            Command::Function(function) => {
                self.0.push(Part::Opaque(format!("the function {}", function.fname.value)));
                self.within(Part::Doubt, |walk| walk.compound(&function.body.0)).map(|()| &function.body.1)?
            }
        };
        redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect))
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Walked {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.within(Part::Undo, |walk| walk.list(&subshell.list)),
            CompoundCommand::Arithmetic(sum) => self.arithmetic(&sum.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                let sums = [&clause.initializer, &clause.condition, &clause.updater];
                sums.into_iter().flatten().try_for_each(|sum| self.arithmetic(&sum.value))?;
                self.list(&clause.body.list)
            }
            CompoundCommand::ForClause(clause) => {
                let words = |values: &Vec<ast::Word>| values.iter().map(|value| self.word(&value.value)).collect();
                let values = clause.values.as_ref().map(words).transpose()?;
                self.0.push(Part::Set { name: clause.variable_name.clone(), exported: false, values });
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                [&clause.value].into_iter().chain(patterns).try_for_each(|word| self.word(&word.value).map(drop))?;
                let mut lists = clause.cases.iter().flat_map(|case| &case.cmd);
                lists.try_for_each(|list| self.within(Part::Doubt, |walk| walk.list(list)))
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                let mut lists = [&clause.condition, &clause.then].into_iter().chain(others);
                lists.try_for_each(|list| self.within(Part::Doubt, |walk| walk.list(list)))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0).and_then(|()| self.list(&clause.1.list))
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.0.push(Part::Opaque("a coprocess".into()));
                self.command(&coprocess.body)
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Walked {
        use BinaryPredicate::*;
        let (words, evaluated) = match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                return self.test(left).and_then(|()| self.test(right));
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => return self.test(inner),
            ExtendedTestExpr::UnaryTest(predicate, word) => {
                use UnaryPredicate::{ShellVariableIsSetAndAssigned, ShellVariableIsSetAndNameRef};
                (vec![word], matches!(predicate, ShellVariableIsSetAndAssigned | ShellVariableIsSetAndNameRef))
            }
            ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                let compares_text = matches!(
                    predicate,
                    StringExactlyMatchesPattern
                        | StringDoesNotExactlyMatchPattern
                        | StringMatchesRegex
                        | StringExactlyMatchesString
                        | StringDoesNotExactlyMatchString
                );
                (vec![left, right], !compares_text)
            }
        };
        for word in words {
            if evaluated { self.arithmetic(&word.value)? } else { drop(self.word(&word.value)?) }
        }
        self.0.push(Part::Run(vec![Word::literal("test")]));
        Ok(())
    }

    fn simple(&mut self, simple: &SimpleCommand) -> Walked {
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            let CommandPrefixOrSuffixItem::AssignmentWord(assignment, source) = item else {
                words.extend(self.item(item)?);
                continue;
            };
            let Word { text, known } = self.word(&source.value)?;
            let value = text.split_once('=').filter(|_| !assignment.append);
            let values = value.map(|(_, text)| vec![Word { text: text.into(), known }]);
            self.0.push(match (&assignment.name, &assignment.value) {
                (AssignmentName::VariableName(name), AssignmentValue::Scalar(_)) => {
                    Part::Set { name: name.clone(), exported: simple.word_or_name.is_some(), values }
                }
                _ => Part::Opaque(format!("the array in {}", source.value)),
            });
        }
        if let Some(name) = &simple.word_or_name {
            words.push(self.word(&name.value)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item)?);
        }
        self.0.extend((!words.is_empty()).then_some(Part::Run(words)));
        Ok(())
    }

    fn item(&mut self, item: &CommandPrefixOrSuffixItem) -> Walked<Vec<Word>> {
        match item {
            CommandPrefixOrSuffixItem::IoRedirect(redirect) => self.redirect(redirect).map(|()| Vec::new()),
            CommandPrefixOrSuffixItem::Word(word) | CommandPrefixOrSuffixItem::AssignmentWord(_, word) => {
                alternatives(&word.value).iter().map(|source| self.word(source)).collect()
            }
            CommandPrefixOrSuffixItem::ProcessSubstitution(_, inner) => {
                self.within(Part::Undo, |walk| walk.list(&inner.list)).map(|()| vec![Word::literal("/dev/fd/63")])
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Walked {
        let (target, mode) = match redirect {
            IoRedirect::HereString(_, word) => {
                return self.word(&word.value).map(|it| self.0.push(Part::Input(it.text)));
            }
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                let text = &document.doc.value;
                // bash joins these lines before it looks for the end of the document, and the parser does not.
                if text.contains("\\\n") {
                    return Err("a here-document has a continued line".into());
                }
                let pieces = word::parse_heredoc(text, &options()).map_err(|error| error.to_string())?;
                let read = self.pieces(text, &pieces, true, &mut Word::literal(""));
                return read.map(|()| self.0.push(Part::Input(text.clone())));
            }
            IoRedirect::HereDocument(_, document) => {
                self.0.push(Part::Input(document.doc.value.clone()));
                return Ok(());
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return Ok(()),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                return self.within(Part::Undo, |walk| walk.list(&inner.list));
            }
            IoRedirect::OutputAndError(word, appends) => (word, if *appends { Mode::Append } else { Mode::Write }),
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word))
                if word.value.trim_end_matches('-').chars().all(|c| c.is_ascii_digit()) =>
            {
                return Ok(());
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
                match kind {
                    IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput => (word, Mode::Read),
                    IoFileRedirectKind::Append => (word, Mode::Append),
                    _ => (word, Mode::Write),
                }
            }
        };
        let target = self.word(&target.value)?;
        self.0.push(Part::Open { target, mode });
        Ok(())
    }

    /// bash evaluates a variable's value as a sum too, and a sum can hold a command.
    fn arithmetic(&mut self, sum: &str) -> Walked {
        if sum.contains(|c: char| !c.is_ascii_digit() && !" \t+-*/%()<>=!&|^~?:,".contains(c)) {
            self.0.push(Part::Opaque(format!("the arithmetic in {sum}")));
            self.word(sum)?;
        }
        Ok(())
    }

    fn word(&mut self, source: &str) -> Walked<Word> {
        let mut word = Word::literal("");
        let pieces = word::parse(source, &options()).map_err(|error| error.to_string())?;
        self.pieces(source, &pieces, false, &mut word)?;
        let has_braces = pieces.iter().any(|piece| matches!(&piece.piece, WordPiece::Text(text) if text.contains('{')));
        if has_braces && (source.contains(',') || source.contains("..")) {
            word.known = Known::Expanded;
        }
        Ok(word)
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], quoted: bool, word: &mut Word) -> Walked {
        for piece in pieces {
            let written = source.get(piece.start_index..piece.end_index).unwrap_or_default();
            let (text, known) = match &piece.piece {
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(source, inner, true, word)?;
                    continue;
                }
                WordPiece::Text(text) if ["$(", "${", "$[", "`"].iter().any(|start| text.contains(start)) => {
                    return Err(format!("a substitution in {written} does not end"));
                }
                WordPiece::Text(text) if !quoted && text != "[" && text.contains(['*', '?', '[']) => {
                    (text.as_str(), Known::Pattern)
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => (text.as_str(), Known::Literal),
                WordPiece::AnsiCQuotedText(text) if !spaces(text).contains('\\') => {
                    word.text += &spaces(text);
                    continue;
                }
                WordPiece::EscapeSequence(text) => {
                    (text.get(1..).unwrap_or_default().trim_matches('\n'), Known::Literal)
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => ("~", Known::Literal),
                WordPiece::TildeExpansion(_) | WordPiece::AnsiCQuotedText(_) => (written, Known::Expanded),
                WordPiece::CommandSubstitution(script) => self.script(script).map(|()| (written, Known::Expanded))?,
                WordPiece::BackquotedCommandSubstitution(_) => {
                    self.backquoted(written, quoted).map(|()| (written, Known::Expanded))?
                }
                WordPiece::ArithmeticExpression(sum) => {
                    self.arithmetic(&sum.value).map(|()| (written, Known::Expanded))?
                }
                WordPiece::ParameterExpansion(_) => self.parameter(written).map(|()| (written, Known::Expanded))?,
            };
            word.text += text;
            let is_one = quoted && known == Known::Expanded && !written.contains('@');
            word.known = word.known.max(if is_one { Known::Quoted } else { known });
        }
        Ok(())
    }

    /// bash takes a backslash off before it reads what is in backquotes. Before `"` it does so only within such quotes,
    /// and not in a here-document, so there the script is judged both ways.
    fn backquoted(&mut self, written: &str, quoted: bool) -> Walked {
        let inner = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
        if inner.contains("\\\n") {
            return Err("it has a continued line inside backquotes".into());
        }
        let unescaped = |escaped: &str| {
            let mut chars = inner.chars().peekable();
            let next = || chars.next().map(|c| chars.next_if(|next| c == '\\' && escaped.contains(*next)).unwrap_or(c));
            std::iter::from_fn(next).collect::<String>()
        };
        let (plain, in_quotes) = (unescaped("$`\\"), unescaped("$`\\\""));
        if quoted && in_quotes != plain {
            self.script(&in_quotes)?;
        }
        self.script(&plain)
    }

    /// `$a`, `${a:-text}` and `${a%.txt}` only give text. Other forms can set variables or evaluate them.
    fn parameter(&mut self, written: &str) -> Walked {
        let Some(inner) = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else { return Ok(()) };
        let rest = inner.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let is_plain =
            rest.is_empty() || [":-", ":+", ":?", "-", "+", "%", "#", "/"].iter().any(|op| rest.starts_with(op));
        if !is_plain || rest.len() == inner.len() || rest.contains(['$', '`', '(', '\'', '"']) {
            self.0.push(Part::Opaque(format!("the expansion {written}")));
            self.word(rest)?;
        }
        Ok(())
    }
}
