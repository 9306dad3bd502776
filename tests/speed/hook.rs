//! The hook, from its start to its exit.

use serde_json::json;

use crate::support::Home;
use crate::time;

pub fn run() {
    let home = Home::new();
    let file = home.file("work/a.py", "x = 1\n");
    println!("the hook");
    for (what, tool, input) in [
        ("a command without a finding", "Bash", json!({"command": "cargo test -p app 2>&1 | tail -20 && git status"})),
        ("a read", "Read", json!({"file_path": file})),
        ("an edit, whose file is kept", "Edit", json!({"file_path": file, "old_string": "1", "new_string": "2"})),
    ] {
        let message = json!({"hook_event_name": "PreToolUse", "cwd": home.cwd, "tool_name": tool, "tool_input": input});
        time(what, 101, 30, |_| {
            assert!(home.hook(&["claude-code"], message.to_string().as_bytes()).wait().unwrap().success());
        });
    }
}
