//! `deskgate queue --watch`: the panel's job in a terminal.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::queue::card;
use super::{Outcome, say};
use crate::config::Home;
use crate::panel::always_in_words;
use crate::policy::Verdict;
use crate::store::{ApprovalRequest, State, Store, Viewer};
use crate::text::{counted, quoted, visible};

const POLL: Duration = Duration::from_millis(200);
/// A line that comes sooner after a card than this was not typed for it.
const READING: Duration = Duration::from_millis(300);
const NOTICES: Duration = Duration::from_secs(10);

pub fn run(store: &Store, json: bool) -> Outcome {
    let lines = (std::io::stdin().is_terminal() && !json).then(lines);
    let (mut seen, mut told, mut stopped) = (HashSet::new(), Instant::now(), false);
    let mut last = store.latest(1)?.first().map_or(0, |entry| entry.id);
    if !json {
        say("Watching for requests. Ctrl+C ends this.")?;
    }
    loop {
        // One at a time, since the others may be answered elsewhere meanwhile.
        if let Some(request) = store.waiting()?.into_iter().find(|request| seen.insert(request.id.clone())) {
            match &lines {
                Some(lines) => say(ask(store, &request, lines)?)?,
                None => say(if json { request.as_json().to_string() } else { card(store, &request) })?,
            }
            continue;
        }
        lines.iter().for_each(|_| store.note_viewer(Viewer::Terminal));
        std::thread::sleep(POLL);
        if json {
            continue;
        }
        for suggested in store.suggestions()?.iter().filter(|it| seen.insert(format!("{} {}", it.config, it.app))) {
            let is_usual = Home::find()?.config_file().to_string_lossy() == suggested.config;
            let flag = if is_usual { String::new() } else { format!(" --config {}", suggested.config) };
            let app = &suggested.app;
            say(visible(&format!("An agent was refused {}. To allow it: deskgate allow {app}{flag}", quoted(app))))?;
        }
        if std::mem::replace(&mut stopped, store.is_stopped()) != stopped {
            say(if stopped { "Stopped. `deskgate resume` lets agents go on." } else { "Resumed." })?;
        }
        if told.elapsed() > NOTICES {
            let entries = store.entries(None, last)?;
            (told, last) = (Instant::now(), entries.last().map_or(last, |entry| entry.id));
            let noticed: Vec<_> = entries.iter().filter(|entry| entry.verdict == Some(Verdict::Notify)).collect();
            let places: std::collections::BTreeSet<&str> = noticed.iter().map(|entry| entry.place()).collect();
            if !noticed.is_empty() {
                say(visible(&format!("{} ran: {}", counted(noticed.len(), "change"), places.iter().join(", "))))?;
            }
        }
    }
}

/// Shows the card, takes the answer, and says what came of it.
pub fn ask(store: &Store, request: &ApprovalRequest, lines: &Receiver<(Instant, String)>) -> Outcome<&'static str> {
    // What was typed and not yet entered would otherwise become a part of the answer.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
    let (id, has_always) = (&request.id, request.card.offers_always());
    let adds: String =
        always_in_words(&request.card).iter().map(|sentence| format!("  always   {sentence}\n")).collect();
    let always = if has_always { ", a (always)" } else { "" };
    let card = card(store, request);
    write!(std::io::stdout(), "\x07\n{card}{adds}y (once){always}, n [reason], or Enter to leave it: ")?;
    std::io::stdout().flush()?;
    let shown = Instant::now();
    let line = loop {
        store.note_viewer(Viewer::Terminal);
        match lines.recv_timeout(POLL) {
            Ok((when, line)) if when > shown + READING => break line,
            Ok((when, _)) if when > shown => say("That came too soon to be meant for this card. Answer again.")?,
            Err(RecvTimeoutError::Disconnected) => return Err("the terminal was closed".into()),
            _ if store.request(id)?.is_none_or(|request| request.state != State::Waiting) => {
                return Ok("\nIt is no longer waiting.");
            }
            _ => {}
        }
    };
    let (word, reason) = line.trim().split_once(' ').map_or((line.trim(), None), |(word, reason)| (word, Some(reason)));
    let approve = || store.approve(id);
    let (in_time, done) = match (word.to_lowercase().as_str(), reason) {
        ("y" | "yes", None) => (approve()?, store.after_approval(request)),
        ("a" | "always", None) if has_always => {
            super::queue::always(store, request)?.apply(store)?;
            (approve()?, "Approved, and the rule is in force.")
        }
        ("n" | "no", reason) => (store.deny(id, reason)?, "Denied."),
        _ => (true, "Left in the queue."),
    };
    Ok(if in_time { done } else { "It is no longer waiting." })
}

pub fn lines() -> Receiver<(Instant, String)> {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send((Instant::now(), line)))
    });
    lines
}
