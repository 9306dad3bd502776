//! Skills: run by an agent and by a person, as guidance, recorded, and for each row of a spreadsheet.

mod context;
mod replay;
mod rows;
mod sheets;

use serde_json::{Value, json};

pub use self::replay::record;
use crate::gateway::plain;
use crate::support::{Desk, Home, Site};

pub fn keep(home: &Home, name: &str, level: &str, steps: &[(&str, Value)]) -> String {
    let workflow = steps.iter().zip(1..).map(|((capability, with), nth)| json!({"step": format!("Part {nth}"), "capability": capability, "with": with, "as": format!("r{nth}")}));
    let capabilities: Vec<&str> = steps.iter().map(|(capability, _)| *capability).collect();
    let skill = json!({"name": name, "capabilities": capabilities, "permission_level": level, "workflow": workflow.collect::<Vec<_>>()});
    home.file(&format!(".deskgate/skills/{name}.yaml"), skill.to_string()).display().to_string()
}

#[test]
fn the_shipped_skill_turns_a_page_into_a_note_under_one_task() {
    let home = Home::new();
    let site = Site::new(|_| {
        ("200 OK\r\nContent-Type: text/html".into(), b"<title>Tea</title><p>Steep {{url}} <b>long</b>.</p>".into())
    });
    let mut gate = home.rooted(json!({"web": {"allow": [site.host]}}));
    assert_eq!(gate.call("status", json!({}))["skills"][1]["inputs"][0]["name"], "url");
    let run = |inputs| json!({"name": "page-to-note", "inputs": inputs});
    gate.call("skill_run", run(json!({"url": site.url("/")}))).is("invalid_arguments").says("\"note\" is missing");
    gate.call("skill_run", json!({"name": "page-to-not"})).is("not_found").says("page-to-note");
    let done = gate.call("skill_run", run(json!({"URL": site.url("/"), "note": "tea.md"}))).is("ok");
    let note = home.read("work/tea.md");
    assert!(note.starts_with("# Tea\n") && note.contains("Steep {{url}} **long**."), "{note}");
    let tools: Vec<Value> =
        home.record(&["--task", done["task"].as_str().unwrap()]).iter().map(|call| call["tool"].clone()).collect();
    assert_eq!(tools[3..], ["skill_run", "web_fetch", "file_write"]);

    let mut observing = home.rooted(json!({"profile": "observe"}));
    observing.call("skill_run", run(json!({"url": site.url("/"), "note": "b.md"}))).is("observe_only");
    let mut denying = home.rooted(json!({"rules": [{"match": {"tool": "skill_run"}, "then": "deny"}]}));
    denying.call("skill_run", run(json!({"url": site.url("/"), "note": "b.md"}))).is("denied_by_policy");
    assert_eq!(site.asked().len(), 1);
}

#[test]
fn a_skill_goes_on_after_an_approval_and_repeats_nothing() {
    let home = Home::new();
    let note = |word: &str| ("file.write", json!({"path": "log", "content": word, "append": true}));
    keep(&home, "tidy", "L3", &[note("a"), ("file.delete", json!({"path": "{{file}}"})), note("b")]);
    let mut gate = home.rooted(json!({}));
    home.file("work/old", "x");
    let call = json!({"name": "tidy", "inputs": {"file": "old"}});
    let parked = gate.call("skill_run", call.clone()).is("pending").says("Step 2 of 3");
    assert_eq!(gate.call("skill_run", call.clone()).is("pending").id(), parked.id());
    assert_eq!((home.read("work/log"), home.queue().len()), ("a".into(), 1));
    assert_eq!(gate.approved(parked).is("ok")["steps_done"], 3);
    assert!(home.read("work/log") == "ab" && !home.path("work/old").exists());

    home.file("work/old", "y");
    let parked = gate.call("skill_run", call).is("pending");
    home.cli(&["deny", parked.id()]);
    assert_eq!(gate.wait(&parked).is("denied_by_person")["steps_done"], 1);
    assert_eq!(home.read("work/log"), "aba");
}

#[test]
fn a_step_above_the_skills_level_asks_once_whatever_the_rules() {
    let desk = Desk::new();
    let app = desk.probe("notes", crate::notes());
    let fill = ("desktop.fill_form", json!({"fields": [{"label": "Title", "value": "{{title}}"}]}));
    keep(&desk.home, "look", "L1", &[("desktop.windows", json!({})), fill]);
    keep(&desk.home, "clear", "L2", &[("desktop.computer", json!({"action": "left_click", "label": "Delete"}))]);
    let mut gate = desk.gate(json!({"rules": [{"match": {"app": "notes"}, "then": "allow"}]}));
    let parked =
        gate.call("skill_run", json!({"name": "look", "inputs": {"title": "Zoë"}})).is("pending").says("declares L1");
    gate.approved(parked).ok();
    assert_eq!(app.text("Title"), "Zoë");
    gate.call("skill_run", json!({"name": "clear"})).is("pending").says("declares L2");
    assert_eq!(app.clicks("_Delete"), 0);
}

#[test]
fn the_command_checks_previews_and_runs_and_an_input_is_never_syntax() {
    let home = Home::new();
    home.file("work/kept", "x");
    let steps = [
        ("note.create", json!({"text": "{{words}}"})),
        ("shell.exec", json!({"command": "echo {{r1.arguments.text}}"})),
    ];
    let (file, words) = (keep(&home, "say", "L3", &steps), "words=a; rm kept $(rm kept) 'b'");
    let said = home.fails(&["skill", "check"], "no tool for the capability \"note.create\"");
    home.fails(&["skill", "run", &file, "--input", words], "note.create");
    assert!(said.contains("say") && home.succeeds(&["skill", "list"]).contains("form-from-row"));

    let config = home.config(json!({
        "files": {"roots": ["work"]}, "mcp_servers": {"n": plain(&home, "n", &[])}, "capabilities": {"note.create": "mcp_n_echo"},
        "rules": [{"match": {"command": "echo"}, "then": "allow"}],
    }));
    home.succeeds(&["skill", "check", &file, "--config", &config]);
    let run = ["skill", "run", "say", "--config", &config, "--input", words];
    assert!(home.succeeds(&[&run[..], &["--dry-run"]].concat()).contains("mcp_n_echo {\"text\":\"a; rm kept"));
    assert_eq!(home.record(&[]), Vec::<Value>::new());
    assert!(home.succeeds(&run).starts_with("a; rm kept $(rm kept) 'b'\n") && home.path("work/kept").exists());
}

#[test]
fn guidance_is_a_prompt_with_todays_tools_and_its_references_pass_the_router() {
    let home = Home::new();
    let site = Site::new(|_| ("200 OK\r\nContent-Type: text/plain".into(), b"from the web".into()));
    home.file("work/style.md", "Be brief. @other.md");
    home.file("work/other.md", "unasked for");
    home.file("outside.md", "private");
    let workflow = "workflow:\n  - {step: 'Look up {{topic}}', capability: web.open}\n  - {step: Note it, capability: note.create}";
    let prompt = format!("Follow @style.md, @../outside.md and @{}. Ask ann@a.org.", site.url("/a"));
    home.file(
        ".deskgate/skills/a.yaml",
        format!("name: study\ncapabilities: [web.open, note.create]\nprompt: {prompt}\n{workflow}"),
    );
    home.file(".deskgate/skills/b.yaml", "name: [");
    let mut gate = home.rooted(json!({"web": {"allow": [site.host]}}));
    let listed = gate.rpc("prompts/list", json!({}))["prompts"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["arguments"][0]["name"]), (1, &json!("topic")));
    let got = gate.rpc("prompts/get", json!({"name": "study", "arguments": {"topic": "tea @other.md"}})).to_string();
    for expected in [
        "1. Look up tea @other.md (use web_fetch)",
        "no tool for the capability",
        "Be brief.",
        "denied_by_policy",
        "from the web",
    ] {
        assert!(got.contains(expected), "{expected}: {got}");
    }
    assert!(!got.contains("private") && !got.contains("unasked for"), "{got}");
    gate.call("skill_run", json!({"name": "study", "inputs": {"topic": "tea"}}))
        .is("invalid_arguments")
        .says("guidance");
    gate.call("skill_run", json!({"name": "b"})).is("failed").says("line 1");
}
