//! How the cost grows with the screen, the windows, the upstreams, the rules and the record.

use serde_json::{Value, json};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, CreateWindowAux, WindowClass};

use crate::stage::{Stage, echo_server, echoes, starts};
use crate::support::{Desk, Gate, eventually, usage};
use crate::{measure, state};

pub fn run() {
    println!("at 3840x2160");
    let desk = Desk::sized(3840, 2160);
    let stage = Stage::on(&desk);
    let mut gate = serving(&stage, json!({}));
    stage.screenshots(&mut gate);
    state("memory after screenshots, MB", usage::memory(gate.child.id()));
    stage.clicks(&mut gate);

    let desk = Desk::sized(1920, 1080);
    let stage = Stage::on(&desk);
    for part in [windows, upstreams, rules, inputs, records] {
        part(&stage);
    }
}

fn serving<'a>(stage: &Stage<'a>, config: Value) -> Gate<'a> {
    stage.desk.home.serve(&["--config", &stage.config(config)])
}

fn windows(stage: &Stage) {
    println!("with 100 more windows");
    let (x, mut gate) = (stage.desk.connect(), serving(stage, json!({})));
    for _ in 0..100 {
        let (id, root, grey) =
            (x.generate_id().unwrap(), x.setup().roots[0].root, CreateWindowAux::new().background_pixel(0xcc_cccc));
        x.create_window(0, id, root, 0, 0, 80, 40, 0, WindowClass::INPUT_OUTPUT, 0, &grey).unwrap();
        x.map_window(id).unwrap().check().unwrap();
    }
    eventually("all are open", || stage.desk.run(&["wmctrl", "-l"]).lines().count() >= 104);
    stage.screenshots(&mut gate);
    stage.clicks(&mut gate);
}

fn upstreams(stage: &Stage) {
    println!("with 50 upstreams");
    let servers: Value = (0..50).map(|nth| (format!("s{nth}"), echo_server())).collect();
    let (home, config) = (&stage.desk.home, stage.config(json!({"mcp_servers": servers})));
    let mut gate = starts(5, || home.serve(&["--config", &config]));
    (0..50).for_each(|nth| assert_eq!(gate.call(&format!("mcp_s{nth}_echo"), json!({"text": "1"})).head, 1));
    echoes("routed upstream call", &mut gate, "mcp_s49_echo");
    state("memory, MB", usage::memory(gate.child.id()));
}

fn rules(stage: &Stage) {
    println!("with 1,000 rules");
    let rule = |nth: usize| {
        let key = ["label", "title", "tool", "path", "command"][nth % 5];
        json!({"match": {key: format!("item{nth}{}", if key == "tool" { "_*" } else { "" })}, "then": "ask"})
    };
    usual(stage, json!({"rules": (0..1000).map(rule).collect::<Value>()}));
}

fn inputs(stage: &Stage) {
    println!("with large input");
    let (home, row) = (&stage.desk.home, |nth| format!("{nth},Some Person,person{nth}@example.com,2025,open\n"));
    home.file("work/table.csv", (0..260_000).map(row).collect::<String>());
    let mut gate = home.rooted(json!({}));
    gate.call("file_list", json!({})).ok();
    let before = usage::peak(gate.child.id());
    let all = json!({"path": "table.csv", "old_text": ",2025,", "new_text": ",2026,", "replace_all": true});
    measure("replace_all in 14 MB", 1, |_| gate.call("file_edit", all.clone()).ok());
    state("  the memory that it takes, MB", usage::peak(gate.child.id()) - before);
    let script = json!({"command": (0..14_000).map(|nth| format!("c{nth};")).collect::<String>()});
    measure("judging a script of 14,000 commands", 1, |_| drop(gate.call("shell_exec", script.clone()).is("pending")));
}

fn records(stage: &Stage) {
    println!("with a million records");
    let (home, million) = (&stage.desk.home, 1_000_000);
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    let copies = "WITH RECURSIVE nth(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM nth WHERE n < ?)
        INSERT INTO calls (time, task, tool, entry) SELECT time, 'old-' || (n / 100), tool, entry
        FROM nth, (SELECT * FROM calls WHERE tool = 'computer' ORDER BY id DESC LIMIT 1)";
    assert_eq!(database.execute(copies, [million]), Ok(million as usize));
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    state("database, MB", home.path(".deskgate/deskgate.db").metadata().unwrap().len() as f64 / 1e6);
    usual(stage, json!({}));
    measure("log --task, of 100 calls", 5, |_| assert_eq!(home.record(&["--task", "old-5000"]).len(), 100));
    let mut gate = serving(stage, json!({}));
    measure("status", 10, |_| gate.call("status", json!({})).ok());
}

fn usual(stage: &Stage, mut config: Value) {
    let plain = stage.config(config.clone());
    let mut gate = starts(10, || stage.desk.home.serve(&["--config", &plain]));
    stage.clicks(&mut gate);
    config["mcp_servers"] = json!({"one": echo_server()});
    echoes("routed upstream call", &mut serving(stage, config), "mcp_one_echo");
}
