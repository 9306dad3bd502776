//! The decision: a pure function of the policy and of what was observed.

use std::collections::{BTreeSet, HashMap};

use super::{Apps, Ceiling, Facts, Finding, Hosts, Kind, Level, Lowering, Roots, Rule, Standing, Verdict};
use crate::outcome::{Refusal, Status};
use crate::text::quoted;

/// A call may have thousands of findings, and a card has room for a few.
const MOST_REASONS: usize = 12;

#[derive(Clone, Debug)]
pub struct Policy {
    pub observe_only: bool,
    pub apps: Apps,
    pub files: Roots,
    pub web: Hosts,
    /// The verdict of an L2 finding that no rule matches.
    pub l2: Verdict,
    pub user_rules: Vec<Rule>,
    pub profile_rules: Vec<Rule>,
    /// The least level of every call of a tool.
    pub tool_levels: HashMap<String, Level>,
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
    let findings = findings(policy, facts);
    let level = findings.iter().map(|finding| finding.level).max().unwrap_or(Level::L3);
    let kinds = findings.iter().filter_map(|finding| finding.kind).collect();

    // No rule is consulted for these, so no rule can lift them.
    if let Some((denial, reason)) = barrier(policy, facts, level) {
        return Decision { verdict: Verdict::Deny, denial, level, kinds, reasons: vec![reason] };
    }

    let judged: Vec<_> = findings.iter().map(|finding| (weigh(policy, facts, finding), finding)).collect();
    let verdict = judged.iter().map(|((verdict, _), _)| *verdict).max().unwrap_or(Verdict::Ask);
    let mut deciding: Vec<_> = judged.iter().filter(|((own, _), _)| *own == verdict).collect();
    if deciding.iter().any(|(_, finding)| finding.kind.is_some()) {
        deciding.retain(|(_, finding)| finding.kind.is_some());
    }
    // That a command runs says less than what it destroys.
    deciding.sort_by_key(|(_, finding)| finding.kind == Some(Kind::Execute));
    let mut reasons = Vec::new();
    for (nth, ((_, rule), finding)) in deciding.iter().enumerate() {
        let reason = match rule.map(|rule| rule.because.as_deref().unwrap_or("a rule says so")) {
            Some(because) => format!("{} ({})", finding.reason, because.trim_end_matches('.')),
            None => finding.reason.clone(),
        };
        if reasons.len() == MOST_REASONS {
            reasons.push(format!("and {} more", deciding.len() - nth));
            break;
        } else if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let exceeded = facts.ceiling.as_ref().filter(|ceiling| level > ceiling.level && verdict < Verdict::Ask);
    if let Some(Ceiling { skill, level: declared }) = exceeded {
        reasons.insert(0, format!("it is {level}, and the skill {} declares {declared}", quoted(skill)));
    }
    let verdict = exceeded.map_or(verdict, |_| Verdict::Ask);
    Decision { verdict, denial: Status::DeniedByPolicy, level, kinds, reasons }
}

/// The findings as they are weighed: never none, and none below its tool's level.
pub fn findings(policy: &Policy, facts: &Facts) -> Vec<Finding> {
    let least = facts.tools().filter_map(|tool| policy.tool_levels.get(tool)).max().copied().unwrap_or(Level::L1);
    let unread = facts.findings.is_empty().then(|| Finding::unknown("nothing is known about this action"));
    let raised = |finding: Finding| match finding.level < least {
        true => Finding { level: least, reason: format!("the config sets {} to {least}", facts.tool), ..finding },
        false => finding,
    };
    facts.findings.iter().cloned().chain(unread).map(raised).collect()
}

fn barrier(policy: &Policy, facts: &Facts, level: Level) -> Option<(Status, String)> {
    if policy.observe_only && level > Level::L1 {
        return Some((Status::ObserveOnly, "the profile only lets you look".into()));
    }
    let outside = facts.files.iter().find_map(|path| policy.files.refusal(path));
    let inward = || facts.addresses.iter().find_map(|(host, address)| policy.web.refusal(host, *address));
    if let Some(reason) = outside.or_else(inward) {
        return Some((Status::DeniedByPolicy, reason));
    }
    let reason = facts.reaches.iter().find_map(|app| match policy.apps.standing(app) {
        Standing::Allowed => None,
        Standing::Observed => Some(format!("the input would go to {}, which is not an allowed app", quoted(&app.name))),
        Standing::Hidden => Some("the input would go to a hidden app".to_owned()),
    })?;
    Some((Status::AppNotAllowed, reason))
}

/// The strictest matching rule of the user's, else of the profile's, else the level's verdict.
pub fn weigh<'a>(policy: &'a Policy, facts: &Facts, finding: &Finding) -> (Verdict, Option<&'a Rule>) {
    let strictest =
        |rules: &'a [Rule]| rules.iter().filter(|rule| rule.applies(facts, finding)).max_by_key(|rule| rule.then);
    let rule = strictest(&policy.user_rules).or_else(|| strictest(&policy.profile_rules));
    let by_level = match finding.level {
        _ if finding.kind == Some(Kind::Unknown) || finding.lowering != Lowering::Usual => Verdict::Ask,
        Level::L1 => Verdict::Allow,
        Level::L2 => policy.l2,
        Level::L3 => Verdict::Ask,
    };
    (rule.map_or(by_level, |rule| rule.then), rule)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::policy::{About, App, Host, Invocation, built_in};

    pub fn policy(rules: &str) -> Policy {
        Policy {
            observe_only: false,
            apps: built_in("{allow: [notes, files]}"),
            files: Roots { roots: vec!["/w".into()], own: Vec::new() },
            web: Hosts::default(),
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
    fn a_skills_level_only_ever_tightens() {
        use {Kind::*, Level::*, Verdict::*};
        let policy = policy("[{match: {app: notes, kind: delete}, then: allow}, {match: {kind: pay}, then: deny}]");
        for (level, kinds, verdict) in
            [(L1, &[][..], Ask), (L2, &[], Notify), (L2, &[Delete], Ask), (L3, &[Format], Ask), (L1, &[Pay], Deny)]
        {
            let facts = Facts { ceiling: Some(Ceiling { skill: "s".into(), level }), ..facts(&["notes"], kinds) };
            assert_eq!(decide(&policy, &facts).verdict(), verdict, "{level} {kinds:?}");
        }
    }

    #[test]
    fn knowing_nothing_asks() {
        assert_eq!(decide(&policy("[]"), &Facts::default()).verdict(), Verdict::Ask);
    }

    #[test]
    fn no_rule_opens_a_path_outside_the_roots_or_a_private_address() {
        let policy = policy("[{match: {tool: computer}, then: allow}]");
        let host = Host::of(&"http://example.com".parse().unwrap()).unwrap();
        let outside = Facts { files: vec!["/etc/passwd".into()], ..facts(&[], &[]) };
        let inward = Facts { addresses: vec![(host, [10, 0, 0, 1].into())], ..facts(&[], &[]) };
        assert_eq!([outside, inward].map(|facts| decide(&policy, &facts).verdict()), [Verdict::Deny; 2]);
    }

    #[test]
    fn adding_a_finding_never_loosens_the_verdict() {
        let mut random = fastrand::Rng::with_seed(4);
        let keys = ["app: notes", "kind: delete", "path: /w/a", "host: a.org", "command: [git]", "tool: computer"];
        let abouts = [
            About::Nothing,
            About::Path("/w/a".into()),
            About::Path("/w/a/b".into()),
            About::Host(Host::of(&"http://a.org".parse().unwrap()).unwrap()),
            About::Command(Invocation::literal(["git", "log"])),
            About::Command(Invocation::literal(["rm"])),
        ];
        let levels = [Level::L1, Level::L2, Level::L3];
        let mut seen = BTreeSet::new();
        for _ in 0..400 {
            let rule = |_| {
                let when: Vec<_> = keys.into_iter().filter(|_| random.u8(..4) == 0).collect();
                let then = random.choice(["allow", "allow", "notify", "ask", "deny"]).unwrap();
                format!("{{match: {{{}}}, then: {then}}}", when.join(", "))
            };
            let mut policy = policy(&format!("[{}]", (0..3).map(rule).collect::<Vec<_>>().join(", ")));
            policy.tool_levels.insert("computer".into(), random.choice(levels).unwrap());
            let (mut facts, mut before) = (Facts { findings: Vec::new(), ..facts(&["notes"], &[]) }, Verdict::Allow);
            for _ in 0..5 {
                let kind = random.choice([None, None, Some(Kind::Delete), Some(Kind::Send), Some(Kind::Unknown)]);
                let finding = Finding {
                    about: random.choice(&abouts).unwrap().clone(),
                    lowering: random
                        .choice([Lowering::Usual, Lowering::Usual, Lowering::ByName, Lowering::Never])
                        .unwrap(),
                    ..Finding::new(random.choice(levels).unwrap(), kind.unwrap(), "it")
                };
                facts.findings.insert(random.usize(..=facts.findings.len()), finding);
                let after = decide(&policy, &facts).verdict();
                assert!(after >= before, "{facts:?} {:?}", policy.user_rules);
                before = after;
                seen.insert(after);
            }
        }
        assert_eq!(seen.len(), 4);
    }
}
