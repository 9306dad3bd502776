//! Any order of approvals, steps, pauses and policies, against a model of what the person has agreed to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::{facts, policy};
use crate::gate::authorize::{Basis, Grant, Ruling, Target, authorize, spend};
use crate::gate::{Decision, Stage, Step, assess};
use crate::policy::{Kind, Lexicon, Verdict, Words};

const LASTS: i64 = 60_000;
const POLICIES: [&str; 4] = [
    "[]",
    "[{match: {app: notes}, then: ask}]",
    "[{match: {kind: delete}, then: deny}]",
    "[{match: {app: notes}, then: deny}]",
];
/// Apps, controls, and the question that a control stands under.
const PLACES: [(&str, &str, Option<&str>); 4] =
    [("notes", "a", None), ("notes", "b", None), ("notes", "yes", Some("Sure?")), ("files", "a", Some("Sure?"))];

#[derive(Clone, Copy, Debug)]
struct Proposal {
    place: usize,
    kinds: &'static [Kind],
    stage: Stage,
}

#[derive(Clone, Debug)]
enum Event {
    Approve(Proposal),
    /// With whether the last check before sending lets it out. `None` is the step that was approved last.
    Propose(Option<Proposal>, bool),
    Pause(i64),
    Reconfigure(usize),
}

impl Proposal {
    fn step(self) -> Step {
        let (app, label, dialog) = PLACES[self.place];
        let mut step = Step::new("click", label, facts(&[app], self.kinds));
        (step.stage, step.description.label, step.binding.unseen) = (self.stage, label.into(), vec![label.into()]);
        (step.binding.app, step.binding.pid) = (app.into(), Some((app == "notes").into()));
        (step.binding.window, step.binding.dialog) = (Some((app == "notes").into()), dialog.map(Into::into));
        step
    }
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let kinds: Vec<&[Kind]> = vec![&[], &[Kind::Delete], &[Kind::Delete], &[Kind::Delete, Kind::Pay]];
    let stages = vec![Stage::Acts, Stage::Acts, Stage::Continues, Stage::Prepares];
    let proposal = (0..PLACES.len(), prop::sample::select(kinds), prop::sample::select(stages))
        .prop_map(|(place, kinds, stage)| Proposal { place, kinds, stage });
    let event = prop_oneof![
        3 => proposal.clone().prop_map(|it| Event::Approve(Proposal { stage: Stage::Acts, ..it })),
        14 => (prop::option::weighted(0.7, proposal), prop::bool::weighted(0.8))
            .prop_map(|(proposal, sent)| Event::Propose(proposal, sent)),
        2 => prop::sample::select(vec![1, 14_999, 15_000, LASTS, 600_000]).prop_map(Event::Pause),
        1 => prop::sample::select(vec![0, 0, 0, 1, 1, 2, 3]).prop_map(Event::Reconfigure),
    ];
    prop::collection::vec(event, 1..80)
}

/// The last approval, and what has been done with it.
struct Consent {
    of: Proposal,
    kinds: BTreeSet<Kind>,
    expires: i64,
    /// When its step first passed, and when the action last went on.
    began: Option<i64>,
    went_on: i64,
    is_sent: bool,
    is_followed_up: bool,
}

impl Consent {
    /// Why a step that asks may pass, if it may.
    fn covers(&mut self, step: Proposal, decision: &Decision, sent: bool, now: i64) -> Option<&'static str> {
        let (app, _, dialog) = PLACES[step.place];
        let (is_there, is_in_app) = (step.place == self.of.place, app == PLACES[self.of.place].0);
        if !decision.kinds().is_subset(&self.kinds) {
            None
        } else if is_there && !self.is_sent && now < self.expires {
            (self.is_sent, self.went_on) = (sent, now);
            self.began.get_or_insert(now);
            Some("approved")
        } else if is_there && self.is_sent && step.stage == Stage::Continues && now < self.went_on + 600_000 {
            self.went_on = now;
            Some("continued")
        } else if self.is_sent && !self.is_followed_up && !is_there && is_in_app && dialog.is_some() {
            self.is_followed_up = sent;
            (now < self.began? + 15_000).then_some("follow-up")
        } else {
            (is_in_app && step.stage == Stage::Prepares && step.kinds.is_empty()).then_some("preparation")
        }
    }
}

#[test]
fn nothing_passes_twice_after_expiry_for_another_binding_or_against_the_policy() {
    let (lexicon, policies) = (Lexicon::new(Words::default()), POLICIES.map(policy));
    let seen = RefCell::new(BTreeMap::<&str, u32>::new());
    crate::fuzz::for_all(events(), |events| {
        let (mut grants, mut consent, mut policy, mut now) = (Vec::new(), None::<Consent>, &policies[0], 0);
        for event in events {
            let (proposal, sent) = match event {
                Event::Pause(time) => {
                    now += time;
                    continue;
                }
                Event::Reconfigure(nth) => {
                    policy = &policies[nth];
                    continue;
                }
                Event::Approve(of) => {
                    let (step, expires) = (of.step(), now + LASTS);
                    let (digest, kinds) = (step.binding.digest(), assess(policy, &step.facts).kinds().clone());
                    let target = Target { digest, app: step.binding.app, kinds: kinds.clone(), expires };
                    grants = vec![Grant::Approved { id: String::new(), target }];
                    let (began, went_on, is_sent, is_followed_up) = Default::default();
                    consent = Some(Consent { of, kinds, expires, began, went_on, is_sent, is_followed_up });
                    continue;
                }
                Event::Propose(proposal, sent) => match proposal.or(consent.as_ref().map(|it| it.of)) {
                    Some(proposal) => (proposal, sent),
                    None => continue,
                },
            };
            let step = proposal.step();
            let decision = assess(policy, &step.facts);
            let outcome = match (authorize(&decision, &step, &grants, &lexicon, now), decision.verdict()) {
                (Ruling::Deny(_), Verdict::Deny) => "denied",
                (ruling, Verdict::Deny) => panic!("{ruling:?} against a deny"),
                (Ruling::Deny(_), _) => "void",
                (Ruling::Ask, verdict) => {
                    assert_eq!(verdict, Verdict::Ask);
                    "asked"
                }
                (Ruling::Pass(basis), verdict) => {
                    let unsent = spend(&mut grants, basis, &decision, &step, &lexicon, now);
                    grants.extend(unsent.filter(|_| !sent));
                    match (basis, verdict) {
                        (Basis::Verdict | Basis::Preparation, Verdict::Allow | Verdict::Notify) => "free",
                        _ => consent.as_mut().and_then(|it| it.covers(proposal, &decision, sent, now)).unwrap(),
                    }
                }
            };
            *seen.borrow_mut().entry(outcome).or_default() += 1;
        }
    });
    let seen = seen.into_inner();
    assert!(seen.len() == 8 && seen.values().all(|count| *count >= 10), "{seen:?}");
}
