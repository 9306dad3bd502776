//! Tests of the core's pure parts, and what they are built from.

mod assess;
mod authorize;
mod follow_up;

use std::collections::HashMap;

use crate::policy::{App, Facts, Finding, Hosts, Kind, Policy, Roots, Verdict, built_in};

pub fn policy(rules: &str) -> Policy {
    Policy {
        answering_hosts: Vec::new(),
        sites: None,
        network: None,
        by_effect: false,
        secrets: Default::default(),
        observe_only: false,
        apps: built_in("{allow: [notes, files]}"),
        files: Roots { roots: vec!["/w".into()], ..Roots::default() },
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
