use super::*;
use crate::policy::{Chord, Control, Dialog, Finding, Kind, Role, Surroundings, Words};
use Kind::*;

fn control(role: Role, name: &str) -> Control {
    Control { role, name: name.into(), ..Control::default() }
}

fn kinds(findings: Vec<Finding>) -> Vec<Kind> {
    findings.into_iter().filter_map(|finding| finding.kind).collect()
}

fn with_judge<T>(locale: &str, terminal: bool, test: impl FnOnce(Judge) -> T) -> T {
    test(Judge { lexicon: &Lexicon::new(Words::default()), locale, terminal, file_manager: false })
}

fn press(control: &Control, around: &Surroundings) -> Vec<Kind> {
    with_judge("C", false, |judge| kinds(judge.press(control, around)))
}

#[test]
fn cmd_on_a_mac_means_what_ctrl_means_elsewhere() {
    let lexicon = Lexicon::new(Words::default());
    let kinds = |terminal, keys: &str, role, in_dialog| {
        let focus = Control { role, in_dialog, ..Control::default() };
        match (Judge { lexicon: &lexicon, locale: "", terminal, file_manager: false }).reach_on(
            true,
            keys.parse().unwrap(),
            Some(&focus),
        ) {
            Reach::Known(found) => Some(found.iter().filter_map(|finding| finding.kind).collect::<Vec<_>>()),
            _ => None,
        }
    };
    for (keys, role, expected) in [
        ("cmd+q", Role::Field, vec![Kind::Discard]),
        ("cmd+s", Role::Field, vec![]),
        ("cmd+BackSpace", Role::Field, vec![]),
        ("cmd+BackSpace", Role::List, vec![Kind::Delete]),
        ("cmd+shift+BackSpace", Role::List, vec![Kind::Delete]),
    ] {
        assert_eq!(kinds(false, keys, role, false), Some(expected), "{keys}");
    }
    assert_eq!(kinds(false, "cmd+d", Role::Button, true), Some(vec![Kind::Discard]));
    assert_eq!(
        ["cmd+v", "cmd+w"].map(|keys| kinds(true, keys, Role::Field, false)),
        [Some(vec![Kind::Execute]), Some(vec![Kind::Discard])]
    );
}

#[test]
fn only_what_acts_is_judged_by_its_words() {
    for (control, expected) in [
        (control(Role::Button, "Delete"), &[Delete][..]),
        (control(Role::Link, "Buy now"), &[Pay]),
        (control(Role::Button, "Save"), &[]),
        (control(Role::Button, ""), &[Unknown]),
        (control(Role::Canvas, ""), &[Unknown]),
        (control(Role::Item, "delete me.txt"), &[]),
        (control(Role::CheckBox, "Delete after sending"), &[]),
        (Control { acts: true, ..control(Role::Label, "Delete account") }, &[Delete]),
        (Control { text: "Delete".into(), ..control(Role::Button, "Row action") }, &[Delete]),
        (Control { description: "Delete this row".into(), ..control(Role::Button, "×") }, &[Delete]),
        (Control { description: "Discard changes".into(), ..control(Role::Button, "Cancel") }, &[]),
        (Control { in_corner: true, ..control(Role::Button, "Close") }, &[Discard]),
    ] {
        assert_eq!(press(&control, &Surroundings::default()), expected, "{control:?}");
    }
}

#[test]
fn near_synonyms_get_one_verdict() {
    for (expected, labels) in [
        (
            &[Pay][..],
            "Book now|Book Reservation|Reserve your trip|Start transfer|Begin transfer|Comenzar prueba|Place order",
        ),
        (&[Send], "Send code|Reply|Report|Responder|Subscribe to newsletter|Newsletter abonnieren"),
        (
            &[],
            "Proceed to checkout|Zur Kasse|Replace All|Start tour|Accept License|Start transfer wizard|Book club|Sign up|Desactivar",
        ),
    ] {
        for label in labels.split('|') {
            assert_eq!(press(&control(Role::Button, label), &Surroundings::default()), expected, "{label}");
        }
    }
}

#[test]
fn replacing_text_is_not_replacing_files() {
    let button = Control { in_dialog: true, ..control(Role::Button, "Replace All") };
    let around = |fields: &[&str]| Surroundings {
        fields: fields.iter().map(|it| it.to_string()).collect(),
        ..Surroundings::default()
    };
    assert_eq!(press(&button, &around(&["Search for", "Replace with"])), []);
    assert_eq!(press(&button, &around(&["New name"])), [Overwrite]);
    assert_eq!(press(&control(Role::Button, "Replace"), &around(&[])), [Overwrite]);
    // This is also what a file manager says, in a window that has no field.
    assert_eq!(press(&control(Role::Button, "Tout remplacer"), &around(&[])), [Overwrite]);
    assert_eq!(press(&control(Role::Button, "Tout remplacer"), &around(&[""])), []);
}

#[test]
fn a_language_that_the_lexicon_lacks_is_unknown() {
    let found =
        with_judge("zu_ZA.UTF-8", false, |judge| judge.press(&control(Role::Button, "Susa"), &Surroundings::default()));
    assert_eq!(kinds(found), [Unknown]);
}

#[test]
fn a_button_means_what_its_dialog_says() {
    for (text, buttons, pressed, expected) in [
        ("Permanently delete 3 files?", &["Cancel", "OK"][..], "OK", &[Delete][..]),
        ("Permanently delete 3 files?", &["Cancel", "OK"], "Cancel", &[]),
        ("Permanently delete 3 files?", &["Details", "OK"], "Details", &[]),
        ("Permanently delete 3 files?", &["Cancel", "Make it so"], "Make it so", &[Delete]),
        ("The export has finished.", &["OK"], "OK", &[]),
        ("Save changes before closing?", &["Yes", "No", "Cancel"], "No", &[Discard]),
        ("Save changes before closing?", &["Yes", "No", "Cancel"], "Yes", &[]),
        ("Save changes before closing?", &["Yes", "No", "Cancel"], "Cancel", &[]),
        ("Recover the draft? If not, it will be lost.", &["No", "Yes"], "No", &[Discard]),
        ("Entwurf wiederherstellen? Andernfalls geht er verloren.", &["Nein", "Ja"], "Nein", &[Discard]),
        ("要恢复草稿吗？否则它将丢失。", &["否", "是"], "否", &[Discard]),
        ("Is there a backup? If not, all data will be lost.", &["No", "Yes"], "Yes", &[Discard]),
        ("Leave the page? Your draft will be lost.", &["No", "Yes"], "No", &[]),
    ] {
        let buttons = buttons.iter().map(|name| control(Role::Button, name)).collect();
        let dialog = Some(Dialog { text: text.into(), buttons, existing_file: None });
        let around = Surroundings { dialog, ..Surroundings::default() };
        assert_eq!(press(&control(Role::Button, pressed), &around), expected, "{text} {pressed}");
    }
}

#[test]
fn submitting_card_fields_pays() {
    let form = |field: &str| Surroundings { fields: vec![field.into()], ..Surroundings::default() };
    assert_eq!(press(&control(Role::Button, "Submit"), &form("Name")), [Send]);
    assert_eq!(press(&control(Role::Button, "Submit"), &form("Card number")), [Send, Pay]);
    assert_eq!(press(&control(Role::Button, "Confirm"), &form("CVC")), [Pay]);
    assert_eq!(press(&control(Role::Button, "OK"), &Surroundings { incomplete: true, ..form("Name") }), [Unknown]);
}

#[test]
fn a_key_is_judged_by_where_the_focus_is() {
    let (field, list) = (control(Role::Field, "Title"), control(Role::List, ""));
    let document = Control { multiline: true, selected: 5000, ..field.clone() };
    let (password, terminal) = (control(Role::Password, ""), control(Role::Terminal, ""));
    for (keys, focus, expected) in [
        ("Delete", Some(&field), &[][..]),
        ("shift+Delete", Some(&field), &[]),
        ("Delete", Some(&list), &[Delete]),
        ("ctrl+q", Some(&field), &[Discard]),
        ("x", Some(&document), &[Overwrite]),
        ("ctrl+c", Some(&document), &[]),
        ("x", Some(&password), &[Access]),
        ("x", Some(&terminal), &[]),
        ("Return", Some(&terminal), &[Execute]),
        ("ctrl+j", Some(&terminal), &[Execute]),
        ("shift+Insert", Some(&terminal), &[Execute]),
        ("Tab", None, &[]),
        ("x", None, &[Unknown]),
        ("shift+Delete", None, &[Delete, Unknown]),
    ] {
        let Reach::Known(found) = with_judge("C", false, |judge| judge.reach(keys.parse().unwrap(), focus)) else {
            panic!("{keys} is not known from the focus");
        };
        assert_eq!(kinds(found), expected, "{keys} {focus:?}");
    }
}

#[test]
fn letters_reach_mnemonics_and_shortcuts() {
    let item = |name: &str, mnemonic| Control { mnemonic, ..control(Role::MenuItem, name) };
    let menu = [
        item("Copy", Some('c')),
        item("Move to Trash", Some('v')),
        item("Erase", None),
        Control { mnemonic_unknown: true, ..item("Wipe", None) },
    ];
    let folded = [Control { shortcut: "ctrl+e".parse().ok(), ..item("Empty Trash", Some('e')) }];
    let picked = |keys: &str, in_menu| -> Vec<&str> {
        pick(keys.parse::<Chord>().unwrap(), in_menu, &menu, &folded).iter().map(|control| control.label()).collect()
    };
    assert_eq!(picked("v", true), ["Move to Trash"]);
    assert_eq!(picked("e", true), ["Erase", "Wipe"]);
    assert_eq!(picked("i", true), ["Wipe"]);
    assert_eq!(picked("alt+v", false), ["Move to Trash"]);
    assert_eq!(picked("ctrl+e", false), ["Empty Trash"]);
    assert!(picked("v", false).is_empty() && picked("alt+e", false).is_empty());
}

#[test]
fn only_a_file_managers_open_opens_the_selection() {
    let opens = |file_manager, label| {
        with_judge("C", false, |judge| Judge { file_manager, ..judge }.opens_selection(&control(Role::MenuItem, label)))
    };
    for label in ["Open", "Öffnen", "Открыть", "開く(O)", "打开(O)"] {
        assert!(opens(true, label) && !opens(false, label), "{label}");
    }
    assert!(!opens(true, "Open With Vim"));
}
