//! When an app's own question only repeats an approved one.

use crate::gate::Step;
use crate::gate::follow_up::{confirmed_by, is_caused_by};
use crate::policy::{Facts, Finding, Kind, Lexicon, Role, Words};

#[test]
fn a_follow_up_is_covered_only_if_it_is_about_the_same_thing() {
    let lexicon = Lexicon::new(Words::default());
    for (label, selection, question, covered) in [
        ("Delete", &["a.txt"][..], "Permanently delete “a.txt”?", true),
        ("Delete", &["a.txt", "b.txt"], "Delete the 2 selected files?", true),
        ("Delete", &[], "Are you sure you want to delete it?", true),
        ("Delete", &["a.txt"], "Permanently delete “b.txt”?", false),
        ("Delete", &["data.txt"], "Permanently delete “a.txt”?", false),
        ("Yes", &["Delete “a.txt”?"], "Delete “b.txt”?", false),
        ("Save", &["/home/a.txt"], "Replace “a.txt” in “home”?", true),
        ("Delete", &["a.txt"], "Delete all 500 files?", false),
        ("Delete", &["a.txt"], "Delete them? Items:250", false),
        ("Delete", &[], "127.0.0.1:8080 says: Are you sure?", true),
        ("Move to Trash", &["a.txt"], "Permanently delete “a.txt”?", false),
        ("Move to Trash", &["a.txt"], "Move “a.txt” to the trash?", true),
    ] {
        let selection: Vec<String> = selection.iter().map(ToString::to_string).collect();
        assert_eq!(confirmed_by(&lexicon, label, &selection, question), covered, "{label}: {question}");
    }
}

#[test]
fn an_approved_input_covers_only_the_requests_that_its_card_foretold() {
    use Kind::*;
    let lexicon = Lexicon::new(Words::default());
    for (role, label, approved, sent, covered) in [
        (Role::Button, "Delete", Delete, Delete, true),
        (Role::Button, "Revoke", Access, Delete, true),
        (Role::Field, "Card number", Pay, Pay, true),
        (Role::Button, "Delete", Delete, Pay, false),
        (Role::Password, "Password", Access, Access, false),
        (Role::MenuItem, "Paste", Access, Delete, false),
        (Role::Document, "", Discard, Delete, false),
    ] {
        let step = |kind| Step::new("do", String::new(), Facts::of(Finding::of(kind, "it")));
        let (mut by, mut request) = (step(approved), step(sent));
        (by.binding.role, by.description.label) = (Some(role), label.into());
        request.facts.findings.iter_mut().for_each(|finding| finding.about.method = Some("POST".into()));
        assert_eq!(is_caused_by(&lexicon, &request, &by), covered, "{label}");
    }
}
