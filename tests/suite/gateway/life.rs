//! Servers that are noisy, missing, silent, slow, crashing or stubborn.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{heard, plain, with};
use crate::support::{Home, eventually, signal};

#[test]
fn broken_servers_hide_nothing_and_status_names_them() {
    let home = Home::new();
    let servers = json!({
        "good": plain(&home, "good", &["noisy"]),
        "gone": {"command": "no-such-program"},
        "mute": plain(&home, "mute", &["silent"]),
        "off": with(plain(&home, "off", &[]), json!({"enabled": false})),
        "unset": with(plain(&home, "unset", &[]), json!({"env": {"A": "${NEVER_SET}"}})),
    });
    let mut gate = home.gate(json!({"mcp_servers": servers}));
    eventually("the good tools are listed", || gate.tools().contains(&"mcp_good_echo".into()));
    assert_eq!(gate.call("mcp_good_echo", json!({"text": "a"}))["arguments"], json!({"text": "a", "count": 1}));
    let status = gate.call("status", json!({}));
    let states = status["upstreams"].as_array().unwrap().iter().map(|server| server["state"].clone());
    assert_eq!(states.collect::<Value>(), json!(["down", "up", "starting", "disabled", "down"]));
    gate.call("mcp_gone_echo", json!({})).is("unavailable").says("no-such-program cannot be started");
    gate.call("mcp_unset_echo", json!({})).is("unavailable").says("NEVER_SET");
    assert!(home.read(".deskgate/logs/upstream-good.txt").contains("Starting...") && !home.path("off").exists());
}

#[test]
fn a_slow_server_is_announced_and_next_time_listed_at_once() {
    let home = Home::new();
    let config = json!({"mcp_servers": {"n": plain(&home, "n", &["slow"])}});
    let mut gate = home.gate(config.clone());
    assert!(!gate.tools().contains(&"mcp_n_echo".into()));
    home.file("n/go", "");
    gate.hear(|message| message["method"] == "notifications/tools/list_changed");
    assert!(gate.tools().contains(&"mcp_n_echo".into()));
    drop(gate);

    std::fs::remove_file(home.path("n/go")).unwrap();
    let mut gate = home.gate(config);
    assert!(gate.tools().contains(&"mcp_n_echo".into()));
    let call = gate.begin("tools/call", json!({"name": "mcp_n_echo"}));
    home.file("n/go", "");
    assert_eq!(gate.finish(call)["name"], "echo");
}

#[test]
fn a_crash_is_reported_never_retried_and_followed_by_a_restart() {
    let mut home = Home::new();
    home.env.push(("T".into(), "hunter2hunter2".into()));
    let mut gate =
        home.gate(json!({"mcp_servers": {"n": with(plain(&home, "n", &[]), json!({"env": {"TOKEN": "${T}"}}))}}));
    gate.call("mcp_n_crash", json!({})).is("failed").says("code 3: it broke [removed]").says("was not repeated");
    assert_eq!(gate.call("mcp_n_echo", json!({}))["name"], "echo");
    assert_eq!(heard(&home, "n", "tools/call").len(), 2);
    assert_eq!(gate.call("status", json!({}))["upstreams"][0]["restarts"], 1);
    gate.call("mcp_n_echo", json!({"text": "hunter2hunter2"}));
    assert_eq!(home.command(&["grep", "-r", "hunter2", ".deskgate"]).output().unwrap().stdout, b"");
}

#[test]
fn a_time_out_and_a_cancellation_reach_the_server() {
    let home = Home::new();
    let mut gate = home.gate(json!({"mcp_servers": {"n": with(plain(&home, "n", &[]), json!({"timeout": 0.5})), "m": plain(&home, "m", &[])}}));
    gate.call("mcp_n_hang", json!({})).is("timeout").says("may have carried it out");
    let call = gate.begin("tools/call", json!({"name": "mcp_m_hang"}));
    eventually("the call arrives", || !heard(&home, "m", "tools/call").is_empty());
    gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    for name in ["n", "m"] {
        eventually("it is cancelled", || heard(&home, name, "notifications/cancelled").len() == 1);
    }
}

#[test]
fn a_child_gets_a_minimal_environment_and_its_variables() {
    let mut home = Home::new();
    home.env.extend([("FROM_SHELL", "one"), ("UNRELATED", "x")].map(|(name, value)| (name.into(), value.into())));
    home.file(".env", "FROM_FILE=two\nFROM_SHELL=shadowed\n");
    let entry =
        with(plain(&home, "n", &["${FROM_SHELL}/${env:FROM_FILE}"]), json!({"env": {"PORT": 80, "B": "${FROM_FILE}"}}));
    let mut gate = home.gate(json!({"mcp_servers": {"n": entry}, "files": {"roots": ["~"]}}));
    let seen = gate.call("mcp_n_env", json!({}));
    assert_eq!(seen["argv"], json!(["one/two"]));
    let mut names: Vec<&String> = seen["env"].as_object().unwrap().keys().collect();
    names.sort();
    assert!(names == ["B", "HOME", "LANG", "PATH", "PORT"] && seen["env"]["B"] == "two", "{}", seen.head);
    gate.call("file_read", json!({"path": ".env"})).is("denied_by_policy");
}

#[test]
fn no_child_or_grandchild_outlives_its_place_in_the_config_or_deskgate() {
    for ending in ["exit", "reload", "term", "kill"] {
        let home = Home::new();
        home.file("c.json", json!({"mcp_servers": {"n": plain(&home, "n", &["stubborn"])}}).to_string());
        let mut gate = home.serve(&["--config", "c.json"]);
        assert_eq!(gate.call("mcp_n_echo", json!({}))["name"], "echo");
        let pids: [u32; 2] = serde_json::from_str(&home.read("n/pids")).unwrap();
        let runs = |pid: &u32| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
        assert!(pids.iter().all(runs));
        match ending {
            "exit" => gate.input = None,
            "reload" => {
                home.file("c.json", "{}");
                assert!(home.person(&["policy", "accept", "--config", "c.json"], "y").0);
            }
            _ => signal(gate.child.id(), if ending == "term" { Signal::TERM } else { Signal::KILL }),
        }
        eventually(&format!("they are gone after {ending}"), || !pids.iter().any(runs));
    }
}

#[test]
fn a_server_that_speaks_gbk_is_understood() {
    let home = Home::new();
    let servers = json!({"n": with(plain(&home, "n", &["gbk"]), json!({"param_encoding": "gbk"})), "m": plain(&home, "m", &["gbk"])});
    let mut gate = home.gate(json!({"mcp_servers": servers, "tools": {"mcp_m_echo": {"param_encoding": "cp936"}}}));
    for name in ["n", "m"] {
        assert_eq!(
            gate.call(&format!("mcp_{name}_echo"), json!({"text": "联通 笔记\\"}))["arguments"]["text"],
            "联通 笔记\\"
        );
    }
    gate.call("mcp_n_env", json!({"text": "茶🍵"}));
    assert_eq!(heard(&home, "n", "tools/call")[1]["arguments"]["text"], "茶🍵");
}
