//! Reading the config, accepting changes to it, and `policy explain`.

use serde_json::{Value, json};

use crate::support::Home;

fn check(home: &Home, bytes: &[u8]) -> Result<String, String> {
    std::fs::write(home.path("c"), bytes).unwrap();
    let output = home.cli(&["policy", "check", "--config", "c"]);
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn explain(home: &Home, config: Value, words: &[&str]) -> Value {
    let output = home.cli(&[&["policy", "explain", "--json", "--config", &home.config(config)], words].concat());
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn a_config_loads_the_same_however_it_was_saved() {
    let home = Home::new();
    let yaml = "# mine\nprofile: form-fill\napps:\n  allow: [müsli, b]\n";
    let json =
        "/* mine */ {\n\t\"profile\": \"form-fill\", // why\n\t\"apps\": {\"allow\": [\"m\\u00fcsli\", \"b\",],},\n}\n";
    let expected = check(&home, yaml.as_bytes()).unwrap();
    assert!(expected.contains("form-fill") && expected.contains("müsli, b"));
    for text in
        [yaml, json].into_iter().flat_map(|text| [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))])
    {
        let units = || text.encode_utf16();
        for bytes in [
            text.clone().into_bytes(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(check(&home, &bytes).as_ref(), Ok(&expected), "{text:?}");
        }
    }
    assert!(check(&home, b"# nothing yet\n").unwrap().contains("no app"));
}

#[test]
fn a_mistake_stops_the_start_with_its_line_and_a_suggestion() {
    let home = Home::new();
    for (text, expected) in [
        (&b"apps:\n  alow: [a]\n"[..], "line 2: unknown key \"alow\". Did you mean \"allow\"?"),
        (b"apps:\n  allow: a\n", "line 2: expected a list, such as"),
        (b"limits:\n  calls: 5\n", "line 2: expected keys with values"),
        (b"files:\n  roots: [~]\n", "line 2: a value is missing"),
        (b"{\n // why\n \"limts\": {}\n}", "line 3: unknown key \"limts\". Did you mean \"limits\"?"),
        (b"rules:\n- match: {kind: delte}\n  then: ask\n", "line 2: unknown value \"delte\". Did you mean \"delete\"?"),
        (
            b"\nprofile: formfill\n",
            "line 2: \"formfill\" is neither a built-in profile nor a file. Did you mean \"form-fill\"?",
        ),
        (b"tools:\n  computr: {timeout_ms: 5}\n", "line 2: there is no tool \"computr\". Did you mean \"computer\"?"),
        (b"approval:\n  wait: soon\n", "line 2: \"soon\" is no length of time"),
        (b"apps:\n  allow: ['*']\n", "line 2: \"*\" names no app"),
        (b"levels: {L3: allow}\n", "line 1: unknown key \"L3\""),
        (b"limits:\n  clicks: {burst: 0}\n", "line 2: "),
        (b"apps: {}\napps: {}\n", "line 2: "),
        (b"apps:\n  allow: [m\xfcsli]\n", "line 2: this is neither UTF-8 nor UTF-16"),
    ] {
        let error = check(&home, text).unwrap_err();
        assert!(error.contains(&format!("/c, {expected}")), "{error}");
        assert!(!home.cli(&["serve", "--config", "c"]).status.success());
    }
    assert!(!home.cli(&["serve", "--config", "missing"]).status.success());
}

#[test]
fn a_rule_for_a_tool_that_does_not_exist_is_warned_of() {
    let said = |tool: &str| {
        check(&Home::new(), format!("rules: [{{match: {{tool: '{tool}'}}, then: deny}}]").as_bytes()).unwrap()
    };
    assert!(
        said("file_wirte").contains("Warning: rules: there is no tool \"file_wirte\". Did you mean \"file_write\"?")
    );
    for tool in ["File_Write", "file_*", "resources/read"] {
        assert!(!said(tool).contains("Warning"), "{tool}");
    }
}

#[test]
fn a_changed_config_counts_only_once_a_person_accepts_it() {
    let home = Home::new();
    let write = |name: &str, text: &str| std::fs::write(home.path(".deskgate").join(name), text).unwrap();
    let allowed = |words: &[&str]| home.serve(words).call("status", json!({})).is("ok")["allowed_apps"].clone();
    assert_eq!(allowed(&[]), json!([]));
    write("config.json", r#"{"apps": {"allow": ["a"]}}"#);
    let mut running = home.serve(&[]);

    // A file that takes precedence is a change like any other.
    write("config.yaml", "apps: {allow: [a, xterm]}\n");
    assert_eq!(
        (allowed(&[]), allowed(&["--trust-config"]), allowed(&[])),
        (json!(["a"]), json!(["a", "xterm"]), json!(["a"]))
    );
    assert!(running.call("status", json!({}))["notice"].is_string());
    assert!(!home.cli(&["policy", "accept"]).status.success());
    let (accepted, shown) = home.person(&["policy", "accept"], "y");
    assert!(accepted && shown.contains("+apps: {allow: [a, xterm]}"), "{shown}");
    assert_eq!(running.call("status", json!({}))["allowed_apps"], json!(["a", "xterm"]));
}

#[test]
fn a_profile_file_is_guarded_like_the_config() {
    let home = Home::new();
    std::fs::write(home.path("mine.yaml"), "observe_only: true\n").unwrap();
    let config = home.config(json!({"profile": "mine.yaml"}));
    home.serve(&["--config", &config]).key("a").is("observe_only");
    std::fs::write(home.path("mine.yaml"), "observe_only: false\n").unwrap();
    home.serve(&["--config", &config]).key("a").is("observe_only");
}

#[test]
fn explain_gives_the_verdict_without_a_display() {
    let home = Home::new();
    let blanket = json!({"rules": [{"match": {"kind": "delete"}, "then": "allow"}]});
    let for_acme = json!({"rules": [{"match": {"app": "acme", "kind": "delete"}, "then": "notify"}]});
    for (config, words, verdict, kinds) in [
        (json!({}), &["--label", "Open"][..], "notify", json!([])),
        (json!({}), &["--label", "Submit"], "ask", json!(["send"])),
        (json!({"profile": "form-fill"}), &["--label", "Submit"], "notify", json!(["send"])),
        (json!({"profile": "observe"}), &["--label", "Open"], "deny", json!([])),
        (blanket.clone(), &["--label", "Delete"], "ask", json!(["delete"])),
        (for_acme, &["--label", "Delete", "--app", "acme"], "notify", json!(["delete"])),
        (json!({"lexicon": {"pay": ["Make it rain"]}}), &["--label", "Make it rain…"], "ask", json!(["pay"])),
        (json!({"lexicon": {"harmless": ["Delete word"]}}), &["--label", "Delete Word"], "notify", json!([])),
        (json!({}), &["--keys", "F4+Alt"], "ask", json!(["discard"])),
        (json!({}), &["--keys", "ctrl+-"], "notify", json!([])),
    ] {
        let answer = explain(&home, config, words);
        assert_eq!((answer["verdict"].as_str().unwrap(), &answer["kinds"]), (verdict, &kinds), "{words:?}");
    }
    assert!(!home.cli(&["policy", "explain", "--keys", "ctrl+nokey"]).status.success());
    assert!(check(&home, blanket.to_string().as_bytes()).unwrap().contains("lowers nothing"));
}
