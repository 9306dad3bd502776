//! Whether a judged step may act now, and on whose word. It is pure: the grants and the time are arguments.

use std::collections::BTreeSet;

use super::follow_up::{answers, is_caused_by, leaves_coming, leaves_open};
use super::{Decision, Stage, Step};
use crate::outcome::{Refusal, Status};
use crate::policy::{Kind, Level, Lexicon, Verdict};

/// In milliseconds, like every time here: how long the app's own "Are you sure?" is covered.
const FOLLOW_UP: i64 = 15_000;
/// How long an approved call may pause between two of its steps.
const PAUSE: i64 = 600_000;

/// Every reason why a step that would ask runs without a new question. Each goes back to one approval by a person.
#[derive(Clone, Debug)]
pub(super) enum Grant {
    /// The person approved this very step, as the request `id`.
    Approved { id: String, target: Target },
    /// It was granted, and the last check before sending held it back.
    Unsent(Target),
    /// It is the rest of an approved action, in the same place.
    Continued { place: String, kinds: BTreeSet<Kind>, expires: i64 },
    /// It answers the app's own question about the action `after`.
    FollowUp { after: Box<Step>, kinds: BTreeSet<Kind>, expires: i64 },
    /// It is a browser's request that does what the approved input `by` was said to do.
    Caused { by: Box<Step>, expires: i64 },
    /// It asks only for how its call was made (by a skill above its level, or through `capability_call`), and the
    /// person has approved a step of this level in that call.
    SameCall { level: Level, expires: i64 },
}

/// One step, as a person saw it.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub digest: String,
    pub app: String,
    pub kinds: BTreeSet<Kind>,
    pub expires: i64,
}

#[derive(Debug)]
pub(super) enum Ruling {
    Pass(Basis),
    Ask,
    Deny(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    Verdict,
    /// It gets ready for an approved step.
    Preparation,
    /// The grant at this index.
    Grant(usize),
}

pub(super) fn authorize(decision: &Decision, step: &Step, grants: &[Grant], lexicon: &Lexicon, now: i64) -> Ruling {
    if decision.verdict() == Verdict::Deny {
        return Ruling::Deny(decision.refusal());
    }
    let asks = decision.verdict() == Verdict::Ask;
    let within = |kinds: &BTreeSet<Kind>| decision.kinds().is_subset(kinds);

    // A call that has come back for an approved step does that step next, or nothing.
    if let Some((at, target)) = grants.iter().enumerate().find_map(|(at, grant)| Some((at, grant.target()?))) {
        return if now >= target.expires {
            Ruling::Deny(expired())
        } else if target.digest == step.binding.digest() && within(&target.kinds) {
            Ruling::Pass(Basis::Grant(at))
        } else if step.only_prepares() && (!asks || step.binding.app == target.app) {
            Ruling::Pass(Basis::Preparation)
        } else {
            Ruling::Deny(Status::Stale.because("What the action would touch is no longer what the person approved."))
        };
    }
    if !asks {
        return Ruling::Pass(Basis::Verdict);
    }
    let covers = |grant: &Grant| match grant {
        Grant::Approved { .. } | Grant::Unsent(_) => false,
        Grant::Continued { place: was, kinds, .. } => {
            step.stage == Stage::Continues && *was == place(step) && within(kinds)
        }
        Grant::FollowUp { after, kinds, .. } => {
            let is_known = !decision.kinds().is_empty() && !decision.kinds().contains(&Kind::Unknown);
            is_known && within(kinds) && answers(lexicon, step, after)
        }
        Grant::Caused { by, .. } => is_caused_by(lexicon, step, by),
        Grant::SameCall { level, .. } => decision.passes_by_itself() && decision.level() <= *level,
    };
    let found = grants.iter().position(|grant| now < grant.expires() && covers(grant));
    found.map_or(Ruling::Ask, |at| Ruling::Pass(Basis::Grant(at)))
}

/// Uses up what a step has passed on. Returns the grant that it gets back if it turns out not to have been sent.
pub(super) fn spend(
    grants: &mut Vec<Grant>,
    basis: Basis,
    decision: &Decision,
    step: &Step,
    lexicon: &Lexicon,
    now: i64,
) -> Option<Grant> {
    let (kinds, expires) = (decision.kinds().clone(), now + PAUSE);
    let used = match basis {
        Basis::Preparation => return None,
        Basis::Verdict => None,
        Basis::Grant(at) => Some(grants.remove(at)),
    };
    let unsent = |expires| {
        let (digest, app, kinds) = (step.binding.digest(), step.binding.app.clone(), decision.kinds().clone());
        step.sends_input().then_some(Grant::Unsent(Target { digest, app, kinds, expires }))
    };
    let caused = step.sends_input().then(|| Grant::Caused { by: Box::new(step.clone()), expires: now + FOLLOW_UP });
    match used {
        Some(Grant::Approved { target, .. }) => {
            *grants = vec![
                Grant::Continued { place: place(step), kinds: kinds.clone(), expires },
                Grant::SameCall { level: decision.level(), expires },
                Grant::FollowUp { after: Box::new(step.clone()), kinds, expires: now + FOLLOW_UP },
            ];
            grants.extend(caused);
            unsent(target.expires)
        }
        Some(once @ (Grant::Unsent(_) | Grant::FollowUp { .. })) => {
            grants.retain(|grant| !matches!(grant, Grant::Caused { .. }));
            grants.extend(caused);
            unsent(once.expires())
        }
        Some(Grant::Continued { place, kinds, .. }) => {
            grants.push(Grant::Continued { place, kinds, expires });
            None
        }
        lasting @ (Some(Grant::SameCall { .. } | Grant::Caused { .. }) | None) => {
            grants.retain(|grant| match grant {
                Grant::Continued { .. } => step.stage != Stage::Acts,
                Grant::FollowUp { after, .. } => leaves_open(step, after),
                Grant::Caused { by, .. } => leaves_coming(lexicon, step, by),
                _ => true,
            });
            grants.extend(lasting);
            None
        }
    }
}

pub(super) fn expired() -> Refusal {
    Status::Expired.because("The request expired before it was approved and used. Nothing was done.")
}

impl Grant {
    fn target(&self) -> Option<&Target> {
        match self {
            Self::Approved { target, .. } | Self::Unsent(target) => Some(target),
            _ => None,
        }
    }

    pub fn expires(&self) -> i64 {
        match self {
            Self::Approved { target, .. } | Self::Unsent(target) => target.expires,
            Self::Continued { expires, .. } | Self::SameCall { expires, .. } => *expires,
            Self::FollowUp { expires, .. } | Self::Caused { expires, .. } => *expires,
        }
    }
}

/// Where an action goes on. For a text that is its field, apart from all that typing changes.
fn place(step: &Step) -> String {
    match step.sends_input() {
        true => format!("{:?} {:?} {}", step.binding.window, step.binding.role, step.description.label),
        false => step.binding.digest(),
    }
}
