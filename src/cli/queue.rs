//! Seeing and answering requests, and stopping and resuming.

use std::time::Duration;

use super::{Outcome, amended, confirm, say, warn};
use crate::config::{Home, Source};
use crate::panel::Amendment;
use crate::store::{ApprovalRequest, State, Store, now};
use crate::text::{clip, quoted, visible};

pub fn list(store: &Store, json: bool) -> Outcome {
    if json {
        return Ok(say(serde_json::to_string_pretty(
            &store.waiting()?.iter().map(ApprovalRequest::as_json).collect::<Vec<_>>(),
        )?)?);
    }
    let cards = cards(store)?;
    cards.iter().try_for_each(say)?;
    for ApprovalRequest { id, card, .. } in store.approved()? {
        say(visible(&format!("Approved, and not yet run: {}. `deskgate deny {id}` takes that back.", card.action)))?;
    }
    let hint = "Answer with `deskgate approve ID` or `deskgate deny ID`.";
    Ok(say(if cards.is_empty() { "Nothing is waiting." } else { hint })?)
}

pub fn cards(store: &Store) -> Outcome<Vec<String>> {
    Ok(store.waiting()?.iter().map(|request| card(store, request)).collect())
}

pub fn always(store: &Store, request: &ApprovalRequest) -> Outcome<Amendment> {
    let card = Some(&request.card).filter(|card| card.offers_always()).ok_or("no rule can allow this for good")?;
    Amendment::always(store, &Source::at(&Home::find()?, card.config.clone().into()), card)
}

pub fn approve(store: &Store, id: &str, for_good: bool) -> Outcome {
    let request = find(store, id)?;
    if request.state == State::Waiting {
        let amendment = for_good.then(|| always(store, &request)).transpose()?;
        let question = match (&amendment, request.card.wanted_app.is_empty()) {
            (Some(_), _) => "Allow this, and change the config so that it always runs?",
            (None, true) => "Allow this, once?",
            (None, false) => "Allow this?",
        };
        confirm(&(card(store, &request) + &amendment.as_ref().map(amended).unwrap_or_default()), question)?;
        amendment.map(|amendment| amendment.apply(store)).transpose()?;
        if store.approve(id)? {
            return Ok(say(store.after_approval(&request))?);
        }
    }
    Err(too_late(&find(store, id)?).into())
}

pub fn deny(store: &Store, id: &str, reason: Option<&str>) -> Outcome {
    if store.deny(id, reason)? { Ok(say("Denied.")?) } else { Err(too_late(&find(store, id)?).into()) }
}

pub fn stop(store: &Store) -> Outcome {
    let warning = store.stop()?;
    warning.iter().for_each(|warning| warn(warning));
    Ok(say("Stopped. No agent can look or act until you run `deskgate resume`.")?)
}

pub fn resume(store: &Store) -> Outcome {
    if !store.is_stopped() {
        return Ok(say("deskgate is not stopped.")?);
    }
    confirm("deskgate is stopped.", "Let agents go on?")?;
    store.resume()?;
    Ok(say("Resumed.")?)
}

fn find(store: &Store, id: &str) -> Outcome<ApprovalRequest> {
    Ok(store.request(id)?.ok_or_else(|| format!("there is no request {}; `deskgate queue` lists them", quoted(id)))?)
}

fn too_late(request: &ApprovalRequest) -> String {
    let what = match request.state {
        State::Waiting => "is still waiting",
        State::Approved | State::Held => "is already approved",
        State::Used => "was already approved, and has run",
        State::Denied => "was already denied",
        State::Withdrawn => "was withdrawn by the agent",
        State::Stale => "is stale: what it was about has changed",
        State::Refused => "was refused by a change to the config",
        State::Expired => "has expired",
    };
    format!("request {} {what}; nothing was changed", request.id)
}

/// Every text on a card comes from an app or an agent, so none of it is printed as it came.
pub fn card(store: &Store, request: &ApprovalRequest) -> String {
    let card = &request.card;
    let kinds: Vec<String> = card.kinds.iter().map(ToString::to_string).collect();
    let left =
        humantime::format_duration(Duration::from_secs(u64::try_from(request.expires - now()).unwrap_or(0) / 1000));
    let mut selection: Vec<String> = card.selection.iter().take(10).map(|item| clip(item, 500)).collect();
    selection
        .extend(card.selection.len().checked_sub(10).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    let gone = if store.is_connected(request) { "" } else { " (not connected now)" };
    let lines = [
        ("action", card.action.clone()),
        ("app", card.app.clone()),
        ("window", card.window.clone()),
        ("dialog", clip(&card.dialog.replace('\n', " / "), 600)),
        ("about", selection.join("; ")),
        ("why", card.reasons.join("; ")),
        ("agent", format!("{}{gone}", request.client)),
        ("expires", format!("in {left}")),
        ("note", card.hint.clone()),
    ];
    let lines = lines.into_iter().filter(|(_, text)| !text.is_empty());
    let lines = lines.map(|(name, text)| format!("  {name:<8} {}\n", visible(&text)));
    // Each line has a bar in front, so that none can pass for a line of the card.
    let detail = card.detail.lines().map(|line| format!("  | {}\n", visible(&line.replace('\t', "    "))));
    format!("Request {}  {}\n{}", request.id, kinds.join(", "), detail.chain(lines).collect::<String>())
}
