//! What the policy says about a step: a pure function of the policy and of what was observed.

use std::collections::BTreeSet;

use crate::outcome::{Refusal, Status};
use crate::policy::{
    About, Ceiling, Facts, Finding, Host, Kind, Level, Lowering, Policy, Rule, SHELL_NETWORK, Standing, Verdict,
    WEB_ALLOW,
};
use crate::text::quoted;

/// A call may have thousands of findings, and a card has room for a few.
const MOST_REASONS: usize = 12;

/// Only [`assess`] makes one, so holding one proves that the policy was asked.
#[derive(Clone, Debug)]
pub struct Decision {
    verdict: Verdict,
    /// The verdict if the call had been made directly, and by no skill.
    direct: Verdict,
    denial: Status,
    level: Level,
    kinds: BTreeSet<Kind>,
    reasons: Vec<String>,
}

impl Decision {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn kinds(&self) -> &BTreeSet<Kind> {
        &self.kinds
    }

    /// Why, for the findings that set the verdict.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }

    pub fn refusal(&self) -> Refusal {
        self.denial.because(format!("Refused: {}.", self.reasons.join("; ").trim_end_matches('.')))
    }

    pub(super) fn passes_by_itself(&self) -> bool {
        self.direct < Verdict::Ask
    }
}

pub fn assess(policy: &Policy, facts: &Facts) -> Decision {
    let findings = findings(policy, facts);
    let level = findings.iter().map(|finding| finding.level).max().unwrap_or(Level::L3);
    let kinds = findings.iter().filter_map(|finding| finding.kind).collect();

    // No rule is consulted for these, so no rule can lift them.
    if let Some((denial, reason)) = barrier(policy, facts, level) {
        return Decision { verdict: Verdict::Deny, direct: Verdict::Deny, denial, level, kinds, reasons: vec![reason] };
    }

    let judged: Vec<_> = findings.iter().map(|finding| (weigh(policy, facts, finding), finding)).collect();
    let strictest = |with_via: bool| {
        let counted = judged.iter().filter(|(_, finding)| with_via || finding.about.via.is_none());
        counted.map(|((verdict, _), _)| *verdict).max().unwrap_or(Verdict::Ask)
    };
    let (verdict, direct) = (strictest(true), strictest(false));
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
    Decision { verdict, direct, denial: Status::DeniedByPolicy, level, kinds, reasons }
}

/// The findings as they are weighed: never none, and none below its tool's level.
pub fn findings(policy: &Policy, facts: &Facts) -> Vec<Finding> {
    let least = facts.tools().filter_map(|tool| policy.tool_levels.get(tool)).max().copied().unwrap_or(Level::L1);
    let unread = facts.findings.is_empty().then(|| Finding::unknown("nothing is known about this action"));
    let raised = |finding: Finding| match finding.level < least {
        true => Finding { level: least, reason: format!("the config sets {} to {least}", facts.tool), ..finding },
        false => Finding { is_undoable: finding.is_undoable && least < Level::L3, ..finding },
    };
    // A tool through which the call came is weighed apart, so that its rules can only tighten.
    let via = facts.via.iter().map(|tool| {
        let level = policy.tool_levels.get(tool).copied().unwrap_or(Level::L1);
        let about = About { via: Some(tool.clone()), ..About::default() };
        Finding { about, ..Finding::new(level, None, format!("it is called through {tool}")) }
    });
    let via = via.filter(|finding| weigh(policy, facts, finding).0 > Verdict::Allow);
    facts.findings.iter().cloned().chain(unread).map(raised).chain(via).collect()
}

fn barrier(policy: &Policy, facts: &Facts, level: Level) -> Option<(Status, String)> {
    if policy.observe_only && level > Level::L1 {
        return Some((Status::ObserveOnly, "the profile only lets you look".into()));
    }
    let outside = facts.bypass.clone().or_else(|| facts.files.iter().find_map(|path| policy.files.refusal(path)));
    let inward = || facts.addresses.iter().find_map(|(host, address)| policy.web.refusal(WEB_ALLOW, host, *address));
    let listed = || policy.network.clone().unwrap_or_default();
    let proxied = || facts.connects.iter().find_map(|(host, address)| listed().refusal(SHELL_NETWORK, host, *address));
    let answering = || {
        let page = facts.browsing.page.as_ref().and_then(Host::of);
        let hosts = facts.addresses.iter().chain(&facts.connects).map(|(host, _)| host);
        let named = facts.findings.iter().filter_map(|finding| finding.about.host.as_ref());
        let host = hosts
            .chain(named)
            .chain(&page)
            .find(|host| policy.answering_hosts.iter().any(|it| it.is_same_name(host)))?;
        Some(format!("{host} is where the person answers requests"))
    };
    if let Some(reason) =
        outside.or_else(inward).or_else(proxied).or_else(answering).or_else(|| policy.browsing_refusal(facts))
    {
        return Some((Status::DeniedByPolicy, reason));
    }
    if let Some(chord) = facts.keys.filter(|chord| chord.belongs_to_system()) {
        return Some((Status::AppNotAllowed, format!("the desktop takes {chord} for itself, so no app would get it")));
    }
    let reason = facts.reaches.iter().find_map(|app| match policy.apps.standing(app) {
        Standing::Allowed if policy.apps.is_open_to(app, &facts.task) => None,
        Standing::Observed if policy.apps.is_at_large(app) => Some(format!(
            "{} gets input only in the sandbox. Use the launch action, which starts it there",
            quoted(&app.name)
        )),
        Standing::Observed | Standing::Allowed => {
            Some(format!("the input would go to {}, which is not an allowed app", quoted(&app.name)))
        }
        Standing::Hidden => Some("the input would go to a hidden app".to_owned()),
    });
    let is_unguarded = facts.browsing.is_unguarded && policy.sites.is_some();
    let unguarded = "no guard sees this browser's requests. Use the launch action, which starts a guarded one";
    Some((Status::AppNotAllowed, reason.or_else(|| is_unguarded.then(|| unguarded.into()))?))
}

/// The strictest matching rule of the user's, else of the profile's, else the level's verdict.
pub fn weigh<'a>(policy: &'a Policy, facts: &Facts, finding: &Finding) -> (Verdict, Option<&'a Rule>) {
    let is_spared = policy.by_effect && finding.is_undoable;
    let applies = |rule: &&Rule| rule.applies(facts, finding);
    // What a profile says of a whole kind is meant for what cannot be taken back.
    let of_profile = policy.profile_rules.iter().filter(applies).filter(|rule| !(is_spared && rule.is_blanket()));
    let of_user = policy.user_rules.iter().filter(applies).max_by_key(|rule| rule.then);
    let rule = of_user.or_else(|| of_profile.max_by_key(|rule| rule.then));
    let by_level = match finding.level {
        _ if is_spared => policy.l2,
        _ if finding.kind == Some(Kind::Unknown) || finding.lowering != Lowering::Usual => Verdict::Ask,
        Level::L1 => Verdict::Allow,
        Level::L2 => policy.l2,
        Level::L3 => Verdict::Ask,
    };
    (rule.map_or(by_level, |rule| rule.then), rule)
}
