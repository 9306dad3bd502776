//! What the hook answers.

use serde_json::{Value, json};

use super::{Agent, message, refusal};
use crate::support::{Home, eventually};

#[test]
fn only_harm_keys_and_files_that_run_ask_and_deskgate_is_out_of_reach() {
    let home = Home::new();
    for name in ["work/src/a.c", "work/.env", ".claude/settings.json"] {
        home.file(name, "{}");
    }
    home.file("work/node_modules/a/index.js", "");
    home.file("work/.gitignore", "node_modules\n");
    home.file("work/.git/HEAD", "");
    let agent = Agent::new(&home, json!({}));
    let commands = [
        ("passes", "rm -rf node_modules dist && npm ci; grep -r a . --exclude .env"),
        ("passes", "rm -r node_modules/a; rm -r node_modules/*"),
        ("delete", "rm -rf node_modules src"),
        ("delete", "rm -rf node_modules/../s*"),
        ("delete", "rm -rf node_modules; ssh host rm -rf app"),
        ("passes", "cargo test 2>&1 | tail && sed -i s/a/b/ src/a.c && echo x >src/a.c; f() { $CC $@; }; ls -l .env"),
        ("passes", "cat ~/.claude/settings.json; cp src/a.c ~; echo 'unclosed"),
        ("delete", "rm -rf src"),
        ("discard", "git checkout src/a.c"),
        ("access", "cat .env"),
        ("access", "python3 -c \"print(open('.env').read())\""),
        ("execute", "echo x >>\"$HOME/.bashrc\""),
        ("execute overwrite", "sed -i s/a/b/ ~/.zshrc"),
        ("refused", "sqlite3 $DESKGATE_HOME/deskgate.db .dump"),
        ("refused", "cd ~ && rm -rf .desk*"),
        ("refused", "rm -rf ~"),
        ("refused", "mv ~/.claude /tmp/away"),
        ("refused", "sed -i /deskgate/d ~/.claude/settings.json"),
        ("refused", "yes | script -qc 'deskgate approve 1'"),
    ];
    let sorted = |kinds: &str| itertools::Itertools::sorted(kinds.split(' ').map(str::to_owned)).collect::<Vec<_>>();
    for (expected, command) in commands {
        assert_eq!(sorted(&agent.outcome("Bash", json!({"command": command}))), sorted(expected), "{command}");
    }
    let patch = |lines: &str| json!({"command": format!("*** Begin Patch\n{lines}\n*** End Patch")});
    for (expected, tool, input) in [
        ("passes", "Write", json!({"file_path": "src/a.c", "content": "rm -rf /"})),
        ("passes", "TodoWrite", json!({"todos": [{"content": "delete all"}]})),
        ("passes", "WebFetch", json!({"url": "https://example.org/"})),
        ("passes", "mcp__deskgate__file_delete", json!({"path": "src"})),
        ("passes", "mcp__notes__list_notes", json!({})),
        ("passes", "apply_patch", patch("*** Delete File: src/a.c\n*** Add File: src/a.c\n+new")),
        ("delete", "apply_patch", patch("*** Delete File: src/a.c")),
        ("execute", "apply_patch", patch("*** Add File: b\n+b\n*** Add File: .git/hooks/pre-commit\n+x")),
        ("access", "Read", json!({"file_path": ".env"})),
        ("delete", "PowerShell", json!({"command": "gci C:\\a | % { Remove-Item $_ -Recurse }"})),
        ("delete", "execute_code", json!({"code": "import shutil\nshutil.rmtree('src')"})),
        ("delete", "mcp__deskgate__twin__delete_note", json!({})),
        ("delete", "mcp__db__query", json!({"sql": "drop table users"})),
        ("refused", "mcp__fs__read_file", json!({"path": home.path(".deskgate/http-token")})),
        ("refused", "Write", json!({"file_path": agent.config, "content": "{}"})),
        ("refused", "Edit", json!({"file_path": "~/.claude/settings.json"})),
        ("refused", "computer_use", json!({"action": "click"})),
    ] {
        assert_eq!(agent.outcome(tool, input.clone()), expected, "{tool} {input}");
    }
}

#[test]
fn an_approval_passes_once_and_a_retry_joins_its_request() {
    let home = Home::new();
    home.file("work/src/a.c", "12345");
    let agent = Agent::new(&home, json!({}));
    let said = agent.call("Bash", json!({"command": "rm -rf src", "description": "Tidy up"})).unwrap();
    assert!(agent.run("rm -rf src").is_some());
    let [card] = home.queue().try_into().unwrap();
    let id = card["id"].as_str().unwrap();
    assert!(said.contains(&format!("deskgate approve {id}")) && !said.contains("approval_wait"), "{said}");
    assert!(
        card["client"] == "claude-code" && card["task"] == "s1" && card["selection"].to_string().contains("5 bytes")
    );
    assert!(home.person(&["approve", id], "y").0);
    assert_eq!(agent.run("rm -rf src"), None);
    assert!(agent.run("rm -rf src").is_some());

    let waiting = Agent::new(&home, json!({"approval": {"wait": "40s"}})).begin("Bash", json!({"command": "git push"}));
    eventually("it waits", || home.queue().len() == 2);
    let card = home.queue().into_iter().find(|card| card["detail"] == "git push").unwrap();
    home.succeeds(&["deny", card["id"].as_str().unwrap(), "--reason", "open a pull request"]);
    for said in [refusal(waiting), agent.run("git push")] {
        assert!(said.unwrap().contains("open a pull request"));
    }
}

#[test]
fn rules_the_stop_and_observe_hold() {
    let home = Home::new();
    let rules = json!([
        {"match": {"command": "git push"}, "then": "allow"},
        {"match": {"command": "make deploy"}, "then": "deny", "because": "Only on Fridays."},
        {"match": {"host": "example.org"}, "then": "deny"},
    ]);
    let agent = Agent::new(&home, json!({"rules": rules}));
    assert_eq!(agent.run("git push"), None);
    assert!(agent.run("cd a && make deploy").unwrap().contains("Only on Fridays"));
    assert_eq!(agent.outcome("WebFetch", json!({"url": "https://example.org/a"})), "refused");
    assert_eq!(agent.outcome("Bash", json!({"command": "git push -f"})), "overwrite send");

    let observer = Agent::new(&home, json!({"profile": "observe"}));
    assert_eq!(observer.run("git log | head; grep -r a ."), None);
    for command in ["make", "ls >a", "sort -o a b", "rm a"] {
        assert!(observer.run(command).unwrap().contains("only lets you look"), "{command}");
    }
    home.succeeds(&["stop"]);
    assert!(agent.call("Read", json!({"file_path": "a"})).unwrap().contains("stopped"));
}

#[test]
fn a_sessions_writes_are_undone_and_no_secret_is_recorded() {
    let home = Home::new();
    home.file("work/a", "old");
    let agent = Agent::new(&home, json!({}));
    for (name, content) in [("a", "newer"), ("new/b", "made"), ("a", "newest")] {
        assert_eq!(agent.call("Write", json!({"file_path": name, "content": content})), None);
        home.file(&format!("work/{name}"), content);
    }
    home.succeeds(&["undo", "--task", "s1"]);
    assert!(home.read("work/a") == "old" && !home.path("work/new").exists());
    assert!(agent.call("Write", json!({"file_path": ".env", "content": "SMTP=hunter2"})).is_some());
    assert!(agent.run("echo SMTP=hunter2 >.env").is_some());
    assert!(!home.has_stored("hunter2"));
}

#[test]
fn what_cannot_be_judged_is_refused_with_its_cause() {
    let home = Home::new();
    let plain = message(&home, "Bash", json!({"command": "ls"})).to_string();
    let says = |words: &[&str], message: &[u8], cause: &str| {
        let said = refusal(home.hook(words, message)).unwrap();
        assert!(said.contains(cause), "no {cause:?} in {said}");
    };
    assert_eq!(refusal(home.hook(&["codex"], plain.as_bytes())), None);
    says(&["codex"], b"", "no whole JSON");
    says(&["codex"], &plain.as_bytes()[..40], "no whole JSON");
    says(&["codex"], &vec![b' '; 50_000_000], "larger than 16 MB");
    says(&["codex"], plain.replace("PreToolUse", "PreToolUse2").as_bytes(), "PreToolUse2");
    says(&["codex"], plain.replace("command", "script").as_bytes(), "has no command");
    says(&["codex", "--config", home.file("broken.yaml", "profil: a").to_str().unwrap()], plain.as_bytes(), "profil");
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    says(&["codex"], plain.as_bytes(), "database");
}

/// Those of Cursor and VS Code are written from their docs.
#[test]
fn each_client_is_understood_and_answered_in_its_own_way() {
    let (home, rm) = (Home::new(), json!({"command": "rm a"}));
    let config = home.config(json!({"approval": {"unattended": true}}));
    let answer = |client: &str, message: Value| {
        let output =
            home.hook(&[client, "--config", &config], message.to_string().as_bytes()).wait_with_output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default())
    };
    let (code, said) =
        answer("hermes", json!({"hook_event_name": "pre_tool_call", "tool_name": "terminal", "tool_input": rm}));
    assert!(code == 0 && said["decision"] == "block" && said["reason"].to_string().contains("deletes files"), "{said}");
    assert_eq!(answer("hermes", json!([])).1["decision"], "block");
    assert_eq!(
        answer("gemini", json!({"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": rm}))
            .0,
        2
    );
    for message in [
        json!({"hook_event_name": "beforeShellExecution", "conversation_id": "c", "command": "rm a", "cwd": "", "workspace_roots": [home.cwd]}),
        json!({"hook_event_name": "preToolUse", "tool_name": "Delete", "tool_input": {"file_path": "a"}}),
        json!({"hook_event_name": "beforeMCPExecution", "tool_name": "query", "tool_input": r#"{"sql": "drop table a"}"#}),
    ] {
        let (code, said) = answer("cursor", message);
        assert!(
            code == 2 && said["permission"] == "deny" && said["agent_message"].to_string().contains("needs a person"),
            "{said}"
        );
    }
    assert_eq!(answer("cursor", json!({"hook_event_name": "beforeShellExecution", "command": "ls"})), (0, json!({})));
    let vscode = |tool, input| {
        answer(
            "vscode",
            json!({"hookEventName": "PreToolUse", "sessionId": "v", "tool_name": tool, "tool_input": input}),
        )
        .0
    };
    assert_eq!([vscode("run_in_terminal", rm), vscode("editFiles", json!({"files": [".bashrc"]}))], [2, 2]);
    assert_eq!(vscode("create_file", json!({"filePath": "a.txt", "content": ""})), 0);
    assert!(home.record(&["--task", "v"]).iter().all(|call| call["client"] == "vscode"));
}
