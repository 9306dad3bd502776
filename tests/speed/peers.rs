//! cua-driver on the same screen, and FastMCP's proxy before the same server.

use serde_json::{Value, json};

use crate::stage::{Stage, at_rest, echo_server, echoes, starts};
use crate::support::{Gate, installed, usage};
use crate::{measure, state};

fn call(gate: &mut Gate, tool: &str, arguments: Value) {
    let answer = gate.call(tool, arguments).raw;
    assert!(answer["isError"] != true, "{answer}");
}

pub fn run(stage: &Stage) {
    let (home, app) = (&stage.desk.home, &stage.app);
    let quietly = [
        "env",
        "CUA_DRIVER_RS_TELEMETRY_ENABLED=false",
        "CUA_DRIVER_RS_UPDATE_CHECK=false",
        "FASTMCP_CHECK_FOR_UPDATES=off",
    ];
    let start = |words: &[&str]| home.run_server(&[&quietly, words].concat());

    println!("cua-driver");
    let (python, launcher) = (installed("peers/bin/python"), installed("peers/bin/cua-driver"));
    drop(starts(10, || start(&[&launcher, "mcp"])));
    // The launcher is a Python script, which would add its own time and memory.
    let found = stage.desk.run(&["find", &installed("peers/lib"), "-path", "*/bin/cua-driver"]);
    println!("cua-driver, without its launcher");
    let mut gate = starts(10, || start(&[found.trim(), "mcp"]));
    at_rest(&mut gate);
    measure("screenshot", 10, |_| call(&mut gate, "get_desktop_state", json!({})));
    state("memory after screenshots, MB", usage::memory(gate.child.id()));
    app.activate();
    // It is fastest where the pointer already is.
    let [x, y] = app.at("Refresh");
    stage.counting_clicks(15, |_| call(&mut gate, "click", json!({"scope": "desktop", "x": x, "y": y})));
    let window = json!({"pid": app.pid, "window_id": app.state()["id"], "include_screenshot": false});
    measure("outline of a small window", 15, |_| call(&mut gate, "get_window_state", window.clone()));
    stage.counting_texts("200 characters", |text| {
        call(&mut gate, "type_text", json!({"scope": "desktop", "text": text}))
    });
    drop(gate);

    println!("FastMCP");
    let servers = json!({"mcpServers": {"one": echo_server()}});
    let proxy = format!(
        "from fastmcp.server import create_proxy; create_proxy({servers}).run(show_banner=False, log_level='ERROR')"
    );
    echoes("routed upstream call", &mut start(&[&python, "-c", &proxy]), "echo");
}
