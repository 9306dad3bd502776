//! `shell_exec` in the real sandbox, and a whole small job through the file and shell tools.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Answer, Desk, Gate, Home, Site, eventually, signal};

fn run(gate: &mut Gate, command: &str) -> Answer {
    gate.call("shell_exec", json!({"command": command}))
}

fn allowing(commands: &[&str]) -> Value {
    commands.iter().map(|command| json!({"match": {"command": command}, "then": "allow"})).collect()
}

fn everything() -> Value {
    json!([{"match": {"tool": "shell_exec"}, "then": "allow"}])
}

/// A home whose PATH has no bubblewrap.
pub fn without_sandbox() -> Home {
    let mut home = Home::new();
    std::fs::create_dir(home.path("bin")).unwrap();
    for program in ["bash", "script", "sleep", "setsid"] {
        std::os::unix::fs::symlink(format!("/usr/bin/{program}"), home.path("bin").join(program)).unwrap();
    }
    home.env.push(("PATH".into(), home.path("bin").display().to_string()));
    home
}

fn is_running(marker: &str) -> bool {
    let lines =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|process| std::fs::read(process.path().join("cmdline")));
    lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes())
}

#[test]
fn a_script_of_many_different_commands_is_judged_and_offers_no_rule() {
    let home = Home::new();
    let script = (0..14_000).map(|nth| format!("c{nth};")).collect::<String>();
    let card = home.rooted(json!({})).parks("execute", |gate| gate.call("shell_exec", json!({"command": script})));
    assert_eq!((card["reasons"][12].as_str(), &card["rules"]), (Some("and 13988 more"), &json!([])));
}

#[test]
fn a_small_job_is_done_with_one_question() {
    let home = Home::new();
    home.file("work/sums/total.py", "def total(prices):\n    return max(prices)\n");
    let test = "import unittest, total\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(total.total([1, 2]), 3)\n";
    home.file("work/sums/test_total.py", test);
    home.file("work/sums/.gitignore", "build/\n__pycache__/\n");
    home.file("work/sums/build/lib/total.py", "max(prices)");
    assert!(home.command(&["sh", "-c", "cd work/sums && git init -q && git add ."]).status().unwrap().success());
    let mut gate = home.rooted(json!({"rules": allowing(&["cd", "git diff", "head", "python3 -B -m unittest"])}));

    assert!(gate.call("file_list", json!({"path": "sums"})).is("ok").text().contains("test_total.py"));
    let tests = json!({"command": "python3 -B -m unittest", "cwd": "sums"});
    let failing = gate.call("shell_exec", tests.clone()).is("ok");
    assert!(failing["exit_code"] == 1 && failing.text().contains("2 != 3"), "{failing:?}");
    assert_eq!(
        gate.call("file_search", json!({"query": "max("})).is("ok").text(),
        "sums/total.py:2:    return max(prices)\n"
    );
    assert!(gate.call("file_read", json!({"path": "sums/total.py"})).is("ok").text().starts_with("def total"));
    gate.call("file_edit", json!({"path": "sums/total.py", "old_text": "max", "new_text": "sum"})).ok();
    assert_eq!(gate.call("shell_exec", tests).is("ok")["exit_code"], 0);
    assert!(run(&mut gate, "cd sums && git diff | head -20").is("ok").text().contains("+    return sum(prices)"));

    let parked = gate.call("file_delete", json!({"path": "sums/build"}));
    let deleted = gate.approved(parked).is("ok");
    assert!(!home.path("work/sums/build").exists());
    assert!(home.cli(&["undo", deleted["undo"].as_str().unwrap()]).status.success());
    assert_eq!(home.read("work/sums/build/lib/total.py"), "max(prices)");
}

#[test]
fn a_card_shows_the_command_and_what_it_would_delete() {
    let home = Home::new();
    home.file("work/d/build/a", "12345");
    home.file("work/d/build/b", "");
    let mut gate = home.rooted(json!({"rules": allowing(&["cat", "cd"])}));
    let card = gate.parks("delete", |gate| run(gate, "cd d\nrm -rf bu*"));
    assert_eq!(card["selection"], json!([format!("{:?}: 2 files, 5 bytes", home.path("work/d/build"))]));
    assert!(card["detail"] == "cd d\nrm -rf bu*" && card["reasons"][0] == "\"rm -rf bu*\" deletes files", "{card}");
    let card = gate.parks("delete", |gate| run(gate, "rm -rf $BUILD/"))["selection"].to_string();
    assert!(card.contains(r#"\"$BUILD/\" is \"/\""#) && card.contains("2 files, 5 bytes"), "{card}");
    gate.parks("overwrite", |gate| run(gate, "cat d/build/b > d/build/a"));

    let parked = run(&mut gate, "rm -r d/build");
    home.file("work/d/build/c", "new");
    gate.approved(parked).is("stale");
    assert_eq!(home.read("work/d/build/a"), "12345");
}

#[test]
fn a_deletion_is_judged_where_it_would_really_happen() {
    let home = Home::new();
    for name in ["build/a", "build/b", "src/build/c", "data/d", "dist/e"] {
        home.file(&format!("work/{name}"), "");
    }
    let mut rules = allowing(&["cd", "ls", "rm"]);
    rules.as_array_mut().unwrap().push(json!({"match": {"path": "data", "kind": "delete"}, "then": "deny"}));
    let mut gate = home.rooted(json!({"rules": rules}));
    let card = gate.parks("delete", |gate| run(gate, "(cd src && ls); rm -r build; true"));
    assert_eq!(card["selection"], json!([format!("{:?}: 2 files, 0 bytes", home.path("work/build"))]));
    gate.parks("delete", |gate| run(gate, "cd biuld; rm -rf bu*"));
    gate.parks("delete", |gate| run(gate, "ls a && cd src; rm -rf build"));
    run(&mut gate, "rm -r data").is("denied_by_policy");
    run(&mut gate, "cd src && rm -r {build,../dist}").ok();
    assert_eq!(
        ["build/a", "data/d", "src/build", "dist"].map(|name| home.path("work").join(name).exists()),
        [true, true, false, false]
    );
}

#[test]
fn after_a_no_every_other_way_to_that_file_asks() {
    let home = Home::new();
    home.file("work/d/a", "some words");
    let mut gate = home.rooted(json!({"rules": allowing(&["cat", "rm", "mv"])}));
    let parked = gate.call("file_delete", json!({"path": "d/a"}));
    assert!(home.cli(&["deny", parked.id()]).status.success());
    gate.call("file_delete", json!({"path": "d/a"})).is("denied_by_person");
    gate.parks("delete", |gate| gate.call("file_move", json!({"path": "d/a", "to": "b"})));
    for command in ["rm d/a", "rm -r d", "mv d e"] {
        gate.parks("delete", |gate| run(gate, command));
    }
    gate.call("file_write", json!({"path": "d/other", "content": ""})).ok();
    assert_eq!(run(&mut gate, "cat d/a").is("ok").text(), "some words");
}

#[test]
fn git_works_as_usual_and_asks_before_it_throws_edits_away() {
    let home = Home::new();
    home.file(".gitconfig", "[user]\nname = A\nemail = a@example.org\n");
    home.file("work/tests/server.key", "for tests");
    home.file("work/a", "one");
    assert!(
        home.command(&["sh", "-c", "cd work && git init -q && git add . && git commit -qm 1"])
            .status()
            .unwrap()
            .success()
    );
    home.file("work/a", "two");
    let mut rules = allowing(&["git", "cat", "tee"]);
    let failed = run(&mut home.rooted(json!({"rules": rules})), "git commit -qam 2").is("ok");
    assert!(failed["exit_code"] != 0 && failed["hidden"].to_string().contains("server.key"), "{failed:?}");
    rules.as_array_mut().unwrap().push(json!({"match": {"path": "~/work/tests/server.key"}, "then": "allow"}));
    let mut gate = home.rooted(json!({"rules": rules}));
    gate.parks("discard", |gate| run(gate, "git checkout a"));
    gate.parks("execute", |gate| run(gate, "tee .envrc"));
    let done = run(&mut gate, "git checkout -qb next && git commit -qam 2 && git ls-files -z").is("ok");
    assert_eq!(done.text(), "a\0tests/server.key\0");
    let card = gate.parks("access", |gate| run(gate, "cat >.env <<E\nSMTP=hunter2\nE"));
    assert!(!format!("{card}{:?}", home.record(&[])).contains("hunter2"), "{card}");
}

#[test]
fn nothing_that_an_agent_writes_unhides_a_secret() {
    let home = Home::new();
    home.file("work/.env", "hunter2");
    let mut gate = home.rooted(json!({"rules": allowing(&["grep"])}));
    gate.call("file_write", json!({"path": ".git/index", "content": "\0\u{4}.env\0"})).ok();
    let seen = run(&mut gate, "grep -r hunter .").is("ok");
    assert!(!seen.text().contains("hunter2") && seen["hidden"].to_string().contains(".env"), "{seen:?}");
}

#[test]
fn a_command_sees_no_secret_and_changes_only_the_roots() {
    let mut home = Home::new();
    home.env.extend([("API_KEY", "hunter2"), ("EDITION", "passed")].map(|(name, value)| (name.into(), value.into())));
    for name in ["diary", "work/app/.env", "work/private/a"] {
        home.file(name, "hunter2");
    }
    home.file("work/.git/hooks/pre-commit", "");
    home.file("work/go.sh", "echo x >.git/hooks/pre-commit; echo x >~/diary; echo x >/usr/x; echo done >made");
    let mut rules = allowing(&["grep", "env", "cat", "sh go.sh"]);
    rules.as_array_mut().unwrap().push(json!({"match": {"path": "~/work/private"}, "then": "deny"}));
    let mut gate = home.rooted(json!({"rules": rules, "shell": {"env": ["EDITION"]}}));
    let seen = run(&mut gate, "env; cat /proc/*/environ; grep -r hunter ~ ~/diary").is("ok");
    assert!(!seen.text().contains("hunter2") && seen.text().contains("EDITION=passed"), "{seen:?}");
    assert!(seen["hidden"].to_string().contains("app/.env"));
    run(&mut gate, "sh go.sh").ok();
    assert_eq!(
        ["work/made", "diary", "work/.git/hooks/pre-commit"].map(|name| home.read(name)),
        ["done\n", "hunter2", ""]
    );
    run(&mut gate, "cat private/a").is("denied_by_policy");
    let parked = run(&mut gate, "cat app/.e*").is("pending").says("keys or passwords");
    assert_eq!(gate.approved(parked).is("ok").text(), "hunter2");
}

#[test]
fn the_network_has_to_be_granted_and_never_opens_the_display_or_the_bus() {
    let (desk, site) = (Desk::new(), Site::new(|_| ("200 OK".into(), b"reached".into())));
    let value = |name| desk.home.env.iter().find(|(known, _)| known == name).unwrap().1.clone();
    let script = format!(
        "DISPLAY={} wmctrl -m; dbus-send --bus={} --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId
         python3 -c 'import urllib.request as u; print(u.urlopen(\"{}\").read())'",
        value("DISPLAY"),
        value("DBUS_SESSION_BUS_ADDRESS").split(',').next().unwrap(),
        site.url("/"),
    );
    let reached = |printed: String| ["Openbox", "method return", "b'reached'"].map(|sign| printed.contains(sign));
    assert_eq!(reached(desk.run(&["bash", "-c", &script])), [true; 3]);
    let mut gate = desk.gate(json!({"files": {"roots": ["~", "/tmp/.X11-unix"]}}));
    for network in [false, true] {
        let parked = gate.call("shell_exec", json!({"command": script, "network": network}));
        assert_eq!(reached(gate.approved(parked).is("ok").text()), [false, false, network]);
    }
    let mut gate = desk.home.rooted(json!({"rules": allowing(&["true"])}));
    gate.parks("send", |gate| gate.call("shell_exec", json!({"command": "true", "network": true})));
}

#[test]
fn output_is_bounded_and_keeps_both_ends() {
    let home = Home::new();
    let answer =
        run(&mut home.rooted(json!({"rules": everything()})), "cat; seq 500000; echo oops >&2; exit 7").is("ok");
    let text = answer.text();
    assert!(text.starts_with("1\n2\n") && text.ends_with("500000\noops\n") && text.len() < 41_000);
    assert_eq!((&answer["exit_code"], &answer["truncated"]), (&json!(7), &json!(true)));
}

#[test]
fn without_a_sandbox_every_command_asks_and_says_so() {
    let home = without_sandbox();
    let mut gate = home.rooted(json!({"rules": everything()}));
    let parked = run(&mut gate, "echo $((6*7))").is("pending");
    assert!(home.queue()[0]["reasons"][0].as_str().unwrap().contains("unconfined"));
    let answer = gate.approved(parked).is("ok");
    assert_eq!((answer.text().as_str(), &answer["sandboxed"]), ("42\n", &json!(false)));
}

#[test]
fn nothing_that_a_command_started_outlives_its_call() {
    for (nth, home) in [Home::new(), without_sandbox()].iter().enumerate() {
        for (ending, tail) in [("exit", "sleep 1"), ("timeout", "wait"), ("cancel", "wait"), ("kill", "wait")] {
            let marker =
                format!("{}{nth}{}", std::process::id(), ending.len() * 100 + usize::from(ending.as_bytes()[0]));
            let limit = if ending == "timeout" { 2000 } else { 60_000 };
            let mut gate = home.rooted(json!({"tools": {"shell_exec": {"timeout_ms": limit}}}));
            let parked = run(&mut gate, &format!("echo begun; trap '' TERM; setsid sleep {marker} & {tail}"));
            home.approve(&parked);
            let call = gate.begin("tools/call", json!({"name": "approval_wait", "arguments": {"id": parked.id()}}));
            eventually("it runs", || is_running(&marker));
            match ending {
                "exit" => gate.finish(call).ok(),
                "timeout" => assert_eq!(gate.finish(call).is("timeout").text(), "begun\n"),
                "cancel" => gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}})),
                _ => signal(gate.child.id(), Signal::KILL),
            }
            eventually(&format!("it is gone after {ending}"), || !is_running(&marker));
        }
    }
}

#[test]
fn git_works_in_a_linked_worktree_and_elsewhere_says_what_it_lacks() {
    let home = Home::new();
    let script = "git init -q main && cd main && mkdir part && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first \
        && git worktree add -q ../tree && ln -s tree ../link && mkdir ../forged && cp ../tree/.git ../forged";
    assert!(home.command(&["sh", "-c", script]).status().unwrap().success());
    let rooted = |root: &str| home.gate(json!({"files": {"roots": [home.path(root)]}, "rules": everything()}));
    let mut gate = rooted("link");
    let linked = format!("git status -s && git log --format=%s > a; cat {}/a", home.path("link").display());
    assert_eq!(run(&mut gate, &linked).is("ok").text().trim(), "first");
    for (root, command, needed) in [
        ("tree", "git add a", "main/.git"),
        ("main/part", "git status", "main"),
        ("forged", "git log", "main/.git/worktrees/tree"),
    ] {
        let failed = run(&mut rooted(root), command);
        let advice = format!("{:?} is outside files.roots", home.path(needed));
        assert!(failed["exit_code"] != 0 && failed["warning"].as_str().unwrap().contains(&advice), "{}", failed.raw);
    }
}

#[test]
fn a_variable_that_commands_inherit_is_not_the_scripts_own() {
    let mut home = Home::new();
    home.env.push(("PYTHONSTARTUP".into(), "a".into()));
    let mut gate = home.rooted(json!({"shell": {"env": ["PYTHONSTARTUP"]}, "rules": allowing(&["ls"])}));
    run(&mut gate, "OUT=\"$(ls)\"").ok();
    gate.parks("execute", |gate| run(gate, "PYTHONSTARTUP=b; ls"));
}
