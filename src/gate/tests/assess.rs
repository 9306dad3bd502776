//! What the policy makes of facts.

use std::collections::BTreeSet;

use serde_json::json;

use super::{facts, policy};
use crate::gate::assess;
use crate::gate::remedy::remedy;
use crate::outcome::Status;
use crate::policy::{About, Ceiling, Facts, Finding, Host, Invocation, Kind, Level, Lowering, Policy, Verdict, shell};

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
        assert_eq!(assess(&policy(rules), &facts(apps, kinds)).verdict(), verdict, "{rules} {apps:?} {kinds:?}");
    }
}

#[test]
fn no_rule_lifts_observe() {
    let policy = Policy { observe_only: true, ..policy("[{match: {app: notes}, then: allow}]") };
    assert_eq!(assess(&policy, &facts(&["notes"], &[])).refusal().status, Status::ObserveOnly);
}

#[test]
fn a_skills_level_only_ever_tightens() {
    use {Kind::*, Level::*, Verdict::*};
    let policy = policy("[{match: {app: notes, kind: delete}, then: allow}, {match: {kind: pay}, then: deny}]");
    for (level, kinds, verdict) in
        [(L1, &[][..], Ask), (L2, &[], Notify), (L2, &[Delete], Ask), (L3, &[Format], Ask), (L1, &[Pay], Deny)]
    {
        let facts = Facts { ceiling: Some(Ceiling { skill: "s".into(), level }), ..facts(&["notes"], kinds) };
        assert_eq!(assess(&policy, &facts).verdict(), verdict, "{level} {kinds:?}");
    }
}

#[test]
fn knowing_nothing_asks() {
    assert_eq!(assess(&policy("[]"), &Facts::default()).verdict(), Verdict::Ask);
}

#[test]
fn no_rule_opens_a_path_outside_the_roots_or_a_private_address() {
    let policy = policy("[{match: {tool: computer}, then: allow}]");
    let host = Host::of(&"http://example.com".parse().unwrap()).unwrap();
    let outside = Facts { files: vec!["/etc/passwd".into()], ..facts(&[], &[]) };
    let inward = Facts { addresses: vec![(host, [10, 0, 0, 1].into())], ..facts(&[], &[]) };
    assert_eq!([outside, inward].map(|facts| assess(&policy, &facts).verdict()), [Verdict::Deny; 2]);
}

#[test]
fn adding_a_finding_never_loosens_the_verdict() {
    let mut random = fastrand::Rng::with_seed(4);
    let keys = ["app: notes", "kind: delete", "path: /w/a", "host: a.org", "command: [git]", "tool: computer"];
    let abouts = [
        About::default(),
        About::path("/w/a"),
        About::path("/w/a/b"),
        About::host(Host::of(&"http://a.org".parse().unwrap()).unwrap()),
        About::command(Invocation::literal(["git", "log"])),
        About::command(Invocation::literal(["rm"])),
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
                lowering: random.choice([Lowering::Usual, Lowering::Usual, Lowering::ByName, Lowering::Never]).unwrap(),
                ..Finding::new(random.choice(levels).unwrap(), kind.unwrap(), "it")
            };
            facts.findings.insert(random.usize(..=facts.findings.len()), finding);
            let after = assess(&policy, &facts).verdict();
            assert!(after >= before, "{facts:?} {:?}", policy.user_rules);
            before = after;
            seen.insert(after);
        }
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn a_rule_is_offered_only_if_it_is_narrow_and_works() {
    let clicked = remedy(&policy("[]"), &facts(&["notes"], &[Kind::Delete]));
    assert_eq!(clicked, [json!({"match": {"app": "notes", "label": "Go", "kind": "delete"}, "then": "notify"})]);
    assert!(remedy(&policy("[{match: {app: notes}, then: ask}]"), &facts(&["notes"], &[Kind::Delete])).is_empty());
    let unlabelled = Facts { label: String::new(), ..facts(&["notes"], &[Kind::Delete]) };
    assert!(remedy(&policy("[]"), &unlabelled).is_empty());
    let facts = |text: &str| {
        let (script, findings) = (Some(text.into()), shell::judge(text).findings);
        Facts { tool: "shell_exec".into(), script, findings, ..Facts::default() }
    };
    let run = |script| remedy(&policy("[]"), &facts(script));
    assert_eq!(run("cargo test")[0]["match"], json!({"script": "cargo test", "kind": "execute"}));
    assert!(["rm -r *.tmp", "rm -rf $a", "PATH=. ls", "ls 'a"].into_iter().all(|script| run(script).is_empty()));
}

#[test]
fn a_rule_for_the_way_in_only_ever_tightens() {
    use {Kind::*, Verdict::*};
    for (then, kinds, verdict) in [
        ("allow", &[Delete][..], Ask),
        ("allow", &[], Notify),
        ("ask", &[], Ask),
        ("ask", &[Pay], Deny),
        ("deny", &[], Deny),
    ] {
        let mut policy = policy(&format!("[{{match: {{tool: capability_call}}, then: {then}}}]"));
        policy.profile_rules = crate::policy::built_in("[{match: {kind: pay}, then: deny}]");
        let facts = Facts { via: vec!["capability_call".into()], ..facts(&["notes"], kinds) };
        assert_eq!(assess(&policy, &facts).verdict(), verdict, "{then} {kinds:?}");
    }
}
