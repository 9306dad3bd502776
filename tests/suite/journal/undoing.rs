//! Every way to lose a file's content or name, and taking a call or a task back.

use serde_json::json;

use super::{assert_is_back, fill, run, shell, task, tree, works, workspace};
use crate::files::undo;
use crate::person::page::Page;
use crate::support::{Desk, Home, eventually};

#[test]
fn every_way_to_destroy_a_file_is_undone() {
    let home = Home::new();
    fill(&home, ["a", "b", "d/e/f", "twin"]);
    shell(&home, "ln twin d/twin; ln -s a link; ln -s d/e deep; chmod 751 d; echo x >$'\\xff\\n'");
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    let python = |code: &str| format!("python3 -c \"import ctypes, mmap, os; {code}\"");
    let commands = [
        "rm a; rm -r d $'\\xff\\n'",
        "mv a b; mv d moved; echo new >moved/e/f",
        ": >a; echo more >>twin; truncate -s 2 b",
        "sed -i s/text/word/ a; dd if=b of=twin conv=notrunc status=none",
        "echo through >link; rm deep/f; ln -sfn b link",
        "ln a second; echo new >second; rm second",
        "fallocate --punch-hole --offset 0 --length 5 a",
        "chmod 4700 a; chmod -R 500 d",
        "exec 3<a; echo reopened >/proc/self/fd/3",
        "rm a; mkdir a; mkfifo a/pipe; rm -r d; echo file >d",
        "tar cf /tmp/all .; echo new >a; tar xf /tmp/all",
        &python("m = mmap.mmap(os.open('a', os.O_RDWR), 0); m[:3] = b'NEW'"),
        &python("os.fchmod(os.open('a', os.O_RDONLY), 0o600); os.truncate('b', 1)"),
        &python("os.unlink('f', dir_fd=os.open('deep', os.O_PATH)); os.open('a', os.O_RDONLY | os.O_TRUNC)"),
        &python("assert ctypes.CDLL(None).renameat2(-100, b'a', -100, b'd', 2) == 0"),
    ];
    for command in commands {
        let done = works(&mut gate, command);
        assert!(tree(&home.path("work")) != before || command.starts_with("tar"), "{command} changes nothing");
        undo(&home, &done["undo"]);
        assert_is_back(&home.path("work"), &before, command);
    }
}

#[test]
fn what_the_journal_cannot_see_is_refused() {
    let home = Home::new();
    fill(&home, ["a"]);
    let mut gate = workspace(&home, json!({}));
    // io_uring_setup, openat2, and an attribute of a file that was there.
    let script = "import ctypes, os; c = ctypes.CDLL(None, use_errno=True); given = ctypes.create_string_buffer(120)
for call in (lambda: c.syscall(425, 4, given), lambda: c.syscall(437, -100, b'a', given, 24), lambda: c.setxattr(b'a', b'user.a', b'1', 1, 0)):
    print(call(), os.strerror(ctypes.get_errno()))";
    let said = works(&mut gate, &format!("python3 -c \"{script}\""));
    assert_eq!(said.text(), "-1 Function not implemented\n".repeat(2) + "-1 Operation not supported\n");
    assert!(said["undo"].is_null());
}

#[test]
fn a_result_counts_what_differs_in_the_end() {
    let home = Home::new();
    fill(&home, ["a", "b", "c", "d/e"]);
    let mut gate = workspace(&home, json!({}));
    let done = works(&mut gate, "echo 1 >a; echo 2 >>a; rm b; rm -r d; mkdir n; touch n/1 n/2 gone; rm gone; : >>c");
    assert_eq!(done["changed"], json!({"created": 2, "modified": 1, "deleted": 2}));
    let shown = home.succeeds(&["undo", "--dry-run", done["undo"].as_str().unwrap()]);
    assert!(shown.contains("-the text of a") && shown.contains("+2") && !home.path("work/b").exists(), "{shown}");
    let looked = works(&mut gate, "cat a; touch /tmp/a; mv c x; mv x c");
    assert!(looked["undo"].is_null() && looked["changed"].is_null(), "{looked:?}");
}

#[test]
fn a_task_is_undone_with_its_file_tools_and_keeps_what_the_person_did_since() {
    let home = Home::new();
    fill(&home, ["a", "b", "c"]);
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    works(&mut gate, "sed -i s/text/word/ a; mv b d");
    gate.call("file_write", json!({"path": "a", "content": "again"})).ok();
    gate.call("file_write", json!({"path": "new/deep/file", "content": "new"})).ok();
    gate.call("file_move", json!({"path": "d", "to": "e"})).ok();
    gate.call("file_delete", json!({"path": "c"})).ok();
    works(&mut gate, "rm e; echo last >>a");
    home.file("work/a", "the person's");
    let said = home.succeeds(&["undo", "--task", &task(&mut gate)]);
    assert_is_back(&home.path("work"), &before, &said);
    let kept = said.lines().find_map(|line| line.strip_prefix("What was there is kept as ")).unwrap();
    home.succeeds(&["undo", kept.trim_end_matches('.')]);
    assert_eq!(home.read("work/a"), "the person's");
    home.fails(&["undo", "--task", &task(&mut gate)], "nothing is kept");
}

#[test]
fn two_commands_at_once_are_both_undone() {
    let home = Home::new();
    fill(&home, ["a", "b", "both"]);
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    let first = "rm a; until [ -e begun ]; do sleep 0.01; done; echo first >both; touch ended";
    let first = gate.begin("tools/call", json!({"name": "shell_exec", "arguments": {"command": first}}));
    eventually("the first has begun", || !home.path("work/a").exists());
    works(&mut gate, "echo second >>both; touch begun; until [ -e ended ]; do sleep 0.01; done; rm both b");
    gate.finish(first).ok();
    home.succeeds(&["undo", "--task", &task(&mut gate)]);
    assert_is_back(&home.path("work"), &before, "both");
}

#[test]
fn under_the_default_profile_a_command_asks_as_ever_and_can_be_undone() {
    let home = Home::new();
    fill(&home, ["a"]);
    let mut gate = home.rooted(json!({}));
    let parked = run(&mut gate, "rm a").is("pending");
    undo(&home, &gate.approved(parked).is("ok")["undo"]);
    assert_eq!(home.read("work/a"), "the text of a\n");
}

#[test]
fn the_panel_shows_a_tasks_changes_and_undoes_them() {
    let desk = Desk::new();
    fill(&desk.home, ["notes.txt", "old/<b>plan"]);
    let (before, mut gate) = (tree(&desk.home.path("work")), workspace(&desk.home, json!({})));
    works(&mut gate, "sed -i s/text/gist/ notes.txt; rm -r old");
    gate.call("file_write", json!({"path": "new.txt", "content": "fresh\n"})).ok();
    let mut page = Page::open(&desk);
    page.go(&["click Timeline", "unfold Changes to files", "see +the gist of notes.txt", "see <b>plan"]);
    page.go(&["see 1 created"]);
    page.look("changes");
    page.go(&["click Undo task", "see There is nothing to undo."]);
    assert_is_back(&desk.home.path("work"), &before, "the task");
}

#[test]
fn an_undo_leaves_the_commits_that_the_person_has_built_on() {
    let home = Home::new();
    home.file(".gitconfig", "[user]\nname = A\nemail = a@example.org\n");
    fill(&home, ["a"]);
    shell(&home, "git init -q -b main; git add .; git commit -qm 1");
    let done = works(&mut workspace(&home, json!({})), "git switch -qc next; echo 2 >b; git add b; git commit -qm 2");
    shell(&home, "sleep 0.02; git switch -q main; git merge -q next");
    undo(&home, &done["undo"]);
    shell(&home, "git log -p main >/dev/null");
}

#[test]
fn an_undo_leaves_the_objects_of_a_bare_repository_that_has_a_new_branch() {
    let home = Home::new();
    let commit = "git -c user.name=a -c user.email=a@b.c commit -q --allow-empty -m one";
    home.file("work/a", "");
    shell(&home, &format!("git init -q --bare bare.git; git init -qb main p; cd p; {commit}"));
    let fetched = works(&mut workspace(&home, json!({})), "git -C bare.git fetch -q ../p main:main");
    shell(&home, "sleep 0.05; git -C bare.git branch mine main");
    undo(&home, &fetched["undo"]);
    shell(&home, "git -C bare.git log mine >/dev/null");
}

#[test]
fn an_earlier_move_is_undone_with_the_file_that_a_later_command_has_kept() {
    let home = Home::new();
    fill(&home, ["a", "x", "d/c", "e"]);
    let mut gate = workspace(&home, json!({}));
    let moved = works(&mut gate, "mv a b; mv d n; echo more >>e");
    works(&mut gate, "mv x b; rm -r n");
    shell(&home, "sleep 0.05; echo mine >>e");
    let said = home.succeeds(&["undo", moved["undo"].as_str().unwrap()]);
    assert_eq!([home.read("work/a"), home.read("work/d/c")], ["the text of a\n", "the text of d/c\n"]);
    assert!(said.contains("had been changed since") && !said.contains("had not been kept"), "{said}");
}
