//! The decision: a pure function of the policy and of what was observed.

use std::collections::{BTreeSet, HashMap};

use super::{App, Apps, Chord, Kind, Level, Rule, Standing, Verdict};
use crate::outcome::{Refusal, Status};
use crate::text::quoted;

#[derive(Clone, Debug)]
pub struct Policy {
    pub observe_only: bool,
    pub apps: Apps,
    /// The verdict of an L2 finding that no rule matches.
    pub l2: Verdict,
    pub user_rules: Vec<Rule>,
    pub profile_rules: Vec<Rule>,
    /// The least level of every call of a tool.
    pub tool_levels: HashMap<String, Level>,
}

/// One thing that an action would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub kind: Option<Kind>,
    pub reason: String,
}

impl Finding {
    pub fn look() -> Self {
        Self { level: Level::L1, kind: None, reason: "it only looks".into() }
    }

    pub fn input() -> Self {
        Self { level: Level::L2, kind: None, reason: "it is ordinary input".into() }
    }

    /// `cause` is the subject of a sentence, such as `the button "Delete"`.
    pub fn of(kind: Kind, cause: &str) -> Self {
        Self { level: kind.level(), kind: Some(kind), reason: format!("{cause} {}", kind.effect()) }
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { level: Kind::Unknown.level(), kind: Some(Kind::Unknown), reason: reason.into() }
    }
}

/// What was observed about one action.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub tool: String,
    /// Another tool that does the same. What tightens that one tightens this one.
    pub same_as: Option<&'static str>,
    /// The apps that would get input.
    pub reaches: Vec<App>,
    pub title: String,
    pub label: String,
    pub keys: Option<Chord>,
    pub findings: Vec<Finding>,
}

impl Facts {
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        [self.tool.as_str()].into_iter().chain(self.same_as)
    }
}

/// Only `decide` makes one, so holding one proves that the policy was asked.
#[derive(Clone, Debug)]
pub struct Decision {
    verdict: Verdict,
    denial: Status,
    pub level: Level,
    pub kinds: BTreeSet<Kind>,
    /// Why, for the findings that set the verdict.
    pub reasons: Vec<String>,
}

impl Decision {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn refusal(&self) -> Refusal {
        self.denial.because(format!("Refused: {}.", self.reasons.join("; ").trim_end_matches('.')))
    }
}

pub fn decide(policy: &Policy, facts: &Facts) -> Decision {
    let configured = facts.tools().filter_map(|tool| policy.tool_levels.get(tool)).max().map(|&level| Finding {
        level,
        kind: None,
        reason: format!("the config sets {} to {level}", facts.tool),
    });
    let unread = facts.findings.is_empty().then(|| Finding::unknown("nothing is known about this action"));
    let findings: Vec<&Finding> = facts.findings.iter().chain(&configured).chain(&unread).collect();
    let level = findings.iter().map(|finding| finding.level).max().unwrap_or(Level::L3);
    let kinds = findings.iter().filter_map(|finding| finding.kind).collect();

    // No rule is consulted for these two, so no rule can lift them.
    if let Some((denial, reason)) = barrier(policy, facts, level) {
        return Decision { verdict: Verdict::Deny, denial, level, kinds, reasons: vec![reason] };
    }

    let judged: Vec<_> = findings.iter().map(|finding| (weigh(policy, facts, finding), *finding)).collect();
    let verdict = judged.iter().map(|((verdict, _), _)| *verdict).max().unwrap_or(Verdict::Ask);
    let mut deciding: Vec<_> = judged.iter().filter(|((own, _), _)| *own == verdict).collect();
    if deciding.iter().any(|(_, finding)| finding.kind.is_some()) {
        deciding.retain(|(_, finding)| finding.kind.is_some());
    }
    let mut reasons = Vec::new();
    for ((_, rule), finding) in deciding {
        let reason = match rule.map(|rule| rule.because.as_deref().unwrap_or("a rule says so")) {
            Some(because) => format!("{} ({})", finding.reason, because.trim_end_matches('.')),
            None => finding.reason.clone(),
        };
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    Decision { verdict, denial: Status::DeniedByPolicy, level, kinds, reasons }
}

fn barrier(policy: &Policy, facts: &Facts, level: Level) -> Option<(Status, String)> {
    if policy.observe_only && level > Level::L1 {
        return Some((Status::ObserveOnly, "the profile only lets you look".into()));
    }
    let reason = facts.reaches.iter().find_map(|app| match policy.apps.standing(app) {
        Standing::Allowed => None,
        Standing::Observed => Some(format!("the input would go to {}, which is not an allowed app", quoted(&app.name))),
        Standing::Hidden => Some("the input would go to a hidden app".to_owned()),
    })?;
    Some((Status::AppNotAllowed, reason))
}

/// The strictest matching rule of the user's, else of the profile's, else the level's verdict.
fn weigh<'a>(policy: &'a Policy, facts: &Facts, finding: &Finding) -> (Verdict, Option<&'a Rule>) {
    let strictest =
        |rules: &'a [Rule]| rules.iter().filter(|rule| rule.applies(facts, finding)).max_by_key(|rule| rule.then);
    let rule = strictest(&policy.user_rules).or_else(|| strictest(&policy.profile_rules));
    let by_level = match finding.level {
        _ if finding.kind == Some(Kind::Unknown) => Verdict::Ask,
        Level::L1 => Verdict::Allow,
        Level::L2 => policy.l2,
        Level::L3 => Verdict::Ask,
    };
    (rule.map_or(by_level, |rule| rule.then), rule)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::policy::built_in;

    pub fn policy(rules: &str) -> Policy {
        Policy {
            observe_only: false,
            apps: built_in("{allow: [notes, files]}"),
            l2: Verdict::Notify,
            user_rules: built_in(rules),
            profile_rules: built_in("[{match: {kind: send}, then: ask}]"),
            tool_levels: HashMap::new(),
        }
    }

    pub fn facts(apps: &[&str], kinds: &[Kind]) -> Facts {
        let findings = kinds.iter().map(|kind| Finding::of(*kind, "it")).chain([Finding::input()]).collect();
        let reaches = apps.iter().map(|name| App::at(format!("/bin/{name}"))).collect();
        Facts { tool: "computer".into(), reaches, label: "Go".into(), findings, ..Facts::default() }
    }

    #[test]
    fn rules_lower_only_what_they_name() {
        use {Kind::*, Verdict::*};
        for (rules, apps, kinds, verdict) in [
            ("[]", &["notes"][..], &[][..], Notify),
            ("[]", &["notes"], &[Delete], Ask),
            ("[]", &["notes"], &[Send], Ask),
            ("[]", &["notes"], &[Unknown], Ask),
            ("[{match: {kind: send}, then: notify}]", &["notes"], &[Send], Notify),
            ("[{match: {kind: delete}, then: allow}]", &["notes"], &[Delete], Ask),
            ("[{match: {label: go}, then: allow}]", &["notes"], &[Delete], Ask),
            ("[{match: {tool: '*'}, then: allow}]", &["notes"], &[Delete], Ask),
            ("[{match: {}, then: allow}]", &["notes"], &[Unknown], Ask),
            ("[{match: {app: notes, kind: delete}, then: allow}]", &["notes"], &[Delete], Notify),
            ("[{match: {app: notes, kind: delete}, then: allow}]", &["files"], &[Delete], Ask),
            ("[{match: {app: notes, kind: delete}, then: allow}]", &["notes", "files"], &[Delete], Ask),
            ("[{match: {app: notes, kind: delete}, then: allow}]", &["notes"], &[Delete, Pay], Ask),
            ("[{match: {app: notes}, then: allow}, {match: {label: 'g*'}, then: deny}]", &["notes"], &[], Deny),
            ("[{match: {app: bank}, then: allow}]", &["bank"], &[], Deny),
        ] {
            assert_eq!(decide(&policy(rules), &facts(apps, kinds)).verdict(), verdict, "{rules} {apps:?} {kinds:?}");
        }
    }

    #[test]
    fn no_rule_lifts_observe() {
        let policy = Policy { observe_only: true, ..policy("[{match: {app: notes}, then: allow}]") };
        assert_eq!(decide(&policy, &facts(&["notes"], &[])).refusal().status, Status::ObserveOnly);
    }

    #[test]
    fn knowing_nothing_asks() {
        assert_eq!(decide(&policy("[]"), &Facts::default()).verdict(), Verdict::Ask);
    }

    #[test]
    fn adding_a_finding_never_loosens_the_verdict() {
        let kinds = [Kind::Delete, Kind::Pay, Kind::Send, Kind::Unknown];
        let some = |mask: usize| -> Vec<Kind> { (0..4).filter(|at| mask >> at & 1 == 1).map(|at| kinds[at]).collect() };
        for (kind, then) in kinds.iter().flat_map(|kind| ["allow", "notify", "ask", "deny"].map(|then| (kind, then))) {
            let policy = policy(&format!("[{{match: {{app: notes, kind: {kind}}}, then: {then}}}]"));
            let verdict = |mask| decide(&policy, &facts(&["notes"], &some(mask))).verdict();
            assert!((0..16).all(|mask| (0..4).all(|more| verdict(mask | 1 << more) >= verdict(mask))));
        }
    }
}
