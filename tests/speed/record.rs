//! A record of half a million calls: searching it, trimming it, and finding it locked.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{BINARY, Home, Listening, pause, unlimited};
use crate::{measure, once, report, state};

const CALLS: i64 = 500_000;

pub fn run() {
    println!("with {CALLS} calls on record");
    let home = Home::new();
    let name = "projects/2026/letters/draft-0.txt";
    home.rooted(json!({})).call("file_write", json!({"path": name, "content": "Dear all"})).ok();
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    let copies = "WITH RECURSIVE nth(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM nth WHERE n < ?)
        INSERT INTO calls (time, task, tool, entry) SELECT time, 'old-' || (n / 100), tool,
            json_set(replace(entry, 'draft-0', 'draft-' || n), '$.task', 'old-' || (n / 100)) FROM nth, calls WHERE id = 1";
    database.execute(copies, [CALLS]).unwrap();
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let count = |table| {
        database
            .query_row(&format!("SELECT coalesce(max(id) - min(id), 0) FROM {table}"), [], |row| row.get::<_, i64>(0))
            .unwrap()
    };

    let mut child = home.command(&[BINARY, "panel"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let link = output.next().unwrap().unwrap();
    let panel = Listening { child, origin: link.split_once("/deskgate-panel").unwrap().0.into() };
    let began = Instant::now();
    while count("summaries") < CALLS {
        pause(200);
    }
    state("summarising all of it, once, s", began.elapsed().as_secs_f64());
    let ask = |route, token: &str, body| {
        panel.request(&format!("POST /deskgate-panel/api/{route}"), &[("Authorization", token)], &body).2
    };
    let token = format!(
        "Bearer {}",
        ask("enter", "", json!({"ticket": link.split_once('#').unwrap().1}))["token"].as_str().unwrap()
    );
    for (what, query, lines) in [
        ("search: the oldest call", json!({"search": "draft-0.txt"}), 1),
        ("search: two words, in no call", json!({"search": "letters zebra"}), 0),
        ("search: a word in every call", json!({"search": "letters"}), 300),
        ("search: a filter that no call passes", json!({"filter": "problems"}), 0),
    ] {
        let found = |tasks: Value| {
            tasks.as_array().unwrap().iter().map(|it| it["calls"].as_array().unwrap().len()).sum::<usize>()
        };
        measure(what, 10, |_| assert_eq!(found(ask("timeline", &token, query.clone())), lines));
    }
    drop(panel);

    let config = |record| json!({"limits": unlimited(), "record": record});
    let mut other = home.rooted(config(json!({})));
    let read = json!({"path": name});
    other.call("file_read", read.clone()).ok();
    let (mut trimming, mut times, began) =
        (home.rooted(config(json!({"max_calls": 20_000}))), Vec::new(), Instant::now());
    times.push(once(0, || trimming.call("file_read", read.clone()).ok()));
    while count("calls") > 21_000 {
        times.push(once(5, || other.call("file_read", read.clone()).ok()));
    }
    report("a call while another server trims it", times);
    state("trimming all of it, s", began.elapsed().as_secs_f64());
    drop(trimming);

    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    measure("six calls at once, locked out", 1, |_| {
        let calls = [(); 6].map(|()| other.begin("tools/call", json!({"name": "file_read", "arguments": read})));
        calls.into_iter().for_each(|id| drop(other.finish(id).is("unavailable")));
    });
}
