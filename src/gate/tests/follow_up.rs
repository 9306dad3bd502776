//! When an app's own question only repeats an approved one.

use crate::gate::follow_up::confirmed_by;
use crate::policy::{Lexicon, Words};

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
        ("Move to Trash", &["a.txt"], "Permanently delete “a.txt”?", false),
        ("Move to Trash", &["a.txt"], "Move “a.txt” to the trash?", true),
    ] {
        let selection: Vec<String> = selection.iter().map(ToString::to_string).collect();
        assert_eq!(confirmed_by(&lexicon, label, &selection, question), covered, "{label}: {question}");
    }
}
