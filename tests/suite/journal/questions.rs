//! Under `workspace` a command is paused at what no undo takes back, and nothing else asks.

use serde_json::json;

use super::{assert_is_back, fill, many, run, shell, task, tree, works, workspace};
use crate::support::{Home, eventually, pause};

#[test]
fn ordinary_work_in_a_repository_asks_nothing_and_is_undone_whole() {
    let home = Home::new();
    home.file(".gitconfig", "[user]\nname = A\nemail = a@example.org\n");
    fill(&home, many("src", 80).chain(many("build", 200)));
    home.file("work/.gitignore", "build/\n");
    shell(&home, "git init -q -b main; git add .; git commit -qm 1");
    fill(&home, [".github/workflows/ci.yml"]);
    shell(&home, "git branch old; sed -i s/text/word/ src/*; git add .; git commit -qm 2; echo unsaved >>src/1.c");
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    for command in [
        "rm -rf build; mkdir build; for n in $(seq 99); do echo >build/$n.o; done",
        "git reset --hard",
        "git checkout -q old && git switch -q main",
        "git -C . -c advice.detachedHead=false checkout -q old && git switch -q main",
        "git switch -qc next && mkdir new && for n in $(seq 99); do echo $n >new/$n; done && git add . && git commit -qm 2",
        "git switch -q main && git merge -q next && git branch -d next && git gc -q",
        "git config user.name B && git remote add origin https://example.org/a && git stash list",
        "rm -r new; git clean -fdxq; git init -q inner; git -C inner sparse-checkout set a",
        "eval \"$(echo 'echo unreadable >a')\"",
    ] {
        works(&mut gate, command);
    }
    home.succeeds(&["undo", "--task", &task(&mut gate)]);
    assert_is_back(&home.path("work"), &before, "the task");
}

#[test]
fn many_deletions_pause_the_command_and_its_time_out() {
    let home = Home::new();
    fill(&home, many("src", 80));
    home.file("work/clean.py", "import shutil; open('runs', 'a').write('once'); shutil.rmtree('src'); print('done')");
    let before = tree(&home.path("work"));
    let mut gate = workspace(&home, json!({"tools": {"shell_exec": {"timeout_ms": 3000}}}));
    let parked = run(&mut gate, "python3 clean.py").is("pending").says("files.ask_after is 50");
    assert_eq!(home.path("work/src").read_dir().unwrap().count(), 30);
    home.succeeds(&["deny", parked.id()]);
    gate.wait(&parked).is("denied_by_person").says("has been taken back");
    assert_is_back(&home.path("work"), &before, "after a no");

    let mut gate = workspace(&home, json!({"tools": {"shell_exec": {"timeout_ms": 3000}}}));
    let parked = run(&mut gate, "python3 clean.py; echo all").is("pending");
    pause(3200);
    let done = gate.approved(parked).is("ok");
    assert_eq!((done.text().as_str(), home.read("work/runs").as_str()), ("done\nall\n", "once"));
    assert_eq!(done["changed"]["deleted"], 80);
}

#[test]
fn the_count_goes_over_the_task_and_all_its_tools() {
    let home = Home::new();
    fill(&home, ["a", "b", "c", "d", "e"]);
    let mut gate = workspace(&home, json!({"files": {"ask_after": 3}}));
    works(&mut gate, "echo 1 >a; echo 2 >a; echo more >>e; echo own >own; rm own");
    gate.call("file_write", json!({"path": "b", "content": "new"})).ok();
    gate.call("file_delete", json!({"path": "c"})).ok();
    gate.parks("delete", |gate| gate.call("file_delete", json!({"path": "d"})));
    gate.parks("delete", |gate| run(gate, "touch made; mv a d"));
    eventually("the withdrawn command is taken back", || !home.path("work/made").exists());
    assert_eq!(home.read("work/d"), "the text of d\n");
}

#[test]
fn a_key_and_a_file_that_runs_on_its_own_ask_whichever_program_changes_them() {
    let home = Home::new();
    fill(&home, ["plain", ".envrc"]);
    shell(&home, "git init -q");
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    for (kind, script) in [
        ("execute", "echo x >>.envrc"),
        ("execute", "cp plain .git/hooks/pre-commit"),
        ("execute", "git config core.fsmonitor ./plain"),
        ("execute", "mkdir v; echo {} >v/tasks.json; mv v .vscode"),
        ("execute", "mkdir v; ln -s v .vscode"),
        ("execute", "ln .envrc other"),
        ("execute", "ln -s .envrc other; echo x >other"),
        ("access", "echo KEY=1 >.env"),
    ] {
        home.file("work/go.sh", format!("set -e; rm plain go.sh; echo >plain; {script}"));
        gate.parks(kind, |gate| run(gate, "sh go.sh"));
        std::fs::remove_file(home.path("work/go.sh")).unwrap();
        assert_is_back(&home.path("work"), &before, script);
    }
    // What its words have named is not asked again when it happens.
    gate.confirmed("execute", &[".envrc"], |gate| run(gate, "echo new >.envrc"));
    assert_eq!(home.read("work/.envrc"), "new\n");
}

#[test]
fn a_rule_of_the_users_still_holds() {
    let home = Home::new();
    fill(&home, ["data/a", "papers/b"]);
    home.file("work/go.py", "import os, sys; os.remove(sys.argv[1] + sys.argv[2])");
    let rules = json!([
        {"match": {"command": "make"}, "then": "ask"},
        {"match": {"path": "~/work/data", "kind": "delete"}, "then": "deny"},
        {"match": {"path": "~/work/papers", "kind": "delete"}, "then": "ask"},
    ]);
    let mut gate = workspace(&home, json!({"rules": rules}));
    gate.parks("execute", |gate| run(gate, "make"));
    let refused = run(&mut gate, "python3 go.py da ta/a").is("ok");
    assert!(refused["exit_code"] == 1 && refused["refused"].to_string().contains("data/a"), "{refused:?}");
    gate.parks("delete", |gate| run(gate, "python3 go.py pa pers/b"));
    assert!(home.path("work/data/a").exists() && home.path("work/papers/b").exists());
}

#[test]
fn more_than_can_be_kept_asks_unless_a_build_makes_it_again() {
    let home = Home::new();
    for name in ["film", "target/big"] {
        home.file(&format!("work/{name}"), vec![b'a'; 1_500_000]);
    }
    shell(&home, "git init -q; echo target >.gitignore");
    let mut gate = workspace(&home, json!({"files": {"keep_mb": 1}}));
    works(&mut gate, "rm -r target");
    let parked = run(&mut gate, "rm film").is("pending").says("cannot be put back");
    assert!(home.path("work/film").exists());
    assert_eq!(gate.approved(parked).is("ok")["not_kept"], "1 file cannot be put back.");
}

#[test]
fn a_stop_ends_a_paused_command() {
    let home = Home::new();
    fill(&home, many("src", 60));
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    let (parked, task) = (run(&mut gate, "rm -r src; touch after").is("pending"), task(&mut gate));
    home.succeeds(&["stop"]);
    gate.wait(&parked).is("stopped");
    eventually("it can be undone", || home.said(&["undo", "--task", &task]).0);
    assert_is_back(&home.path("work"), &before, "after a stop");
}

#[test]
fn without_a_journal_workspace_asks_as_default_does() {
    let home = crate::shell::without_sandbox();
    fill(&home, ["a"]);
    let mut gate = workspace(&home, json!({}));
    gate.parks("execute", |gate| run(gate, "echo"));
    gate.parks("delete", |gate| gate.call("file_delete", json!({"path": "a"})));
    assert!(home.said(&["doctor"]).1.contains("`workspace` asks as `default` does"));
}

#[test]
fn what_git_tracks_counts_though_it_is_listed_and_the_servers_end_takes_it_back() {
    let home = Home::new();
    fill(&home, many("src", 60));
    shell(&home, "git init -q; git add .");
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    run(&mut gate, "echo src >.gitignore; rm -r src").is("pending");
    drop(gate);
    assert!(home.queue().is_empty());
    assert_is_back(&home.path("work"), &before, "after the server's end");
}
