//! A skill for each row of a spreadsheet, through crashes.

use std::process::Stdio;

use serde_json::json;

use super::keep;
use crate::apps;
use crate::support::{BINARY, Home, Site, eventually, pause};

/// Each row's number and status.
fn results(home: &Home, name: &str) -> Vec<(usize, String)> {
    let cells = |line: &str| line.split([',', ';']).map(|cell| cell.trim_matches('"').to_owned()).collect::<Vec<_>>();
    home.read(name).lines().skip(1).map(cells).map(|cells| (cells[0].parse().unwrap(), cells[1].clone())).collect()
}

fn statuses(home: &Home) -> Vec<String> {
    results(home, "rows.results.csv").into_iter().map(|(_, status)| status).collect()
}

/// `ROWS=200` makes it longer.
#[test]
fn rows_go_into_a_chromium_form_exactly_and_once_through_kills() {
    let count: usize = std::env::var("ROWS").map_or(16, |count| count.parse().unwrap());
    let desk = apps::desk();
    let site = Site::new(|_| {
        ("200 OK\r\nContent-Type: text/html".into(), include_bytes!("../../fixtures/signup.html").into())
    });
    let joined = || -> Vec<Vec<String>> {
        let posts = site.requests().into_iter().filter(|asked| asked.path == "/joined");
        posts
            .map(|asked| url::form_urlencoded::parse(asked.body.as_bytes()).map(|(_, value)| value.into()).collect())
            .collect()
    };
    let person = |nth: usize| {
        let name = format!("{} {nth}", ["Zoë O'Neil", "=1+1", "李雷; {{x}}", "Ann \"A\" Roe"][nth % 4]);
        [name, format!("{nth:05}"), ["Austria", "Brazil", "Chile"][nth % 3].into()]
            .into_iter()
            .chain((nth % 2 == 1).then(|| "on".into()))
            .collect::<Vec<String>>()
    };
    let line = |cells: Vec<String>| {
        cells.iter().map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).collect::<Vec<_>>().join(";") + "\r\n"
    };
    desk.file(
        "people.csv",
        &format!(
            "\u{feff}Members;;;\r\nNAME;postcode;Country;Newsletter\r\n{}",
            (0..count).map(person).map(line).collect::<String>()
        ),
    );
    desk.open(&["chromium", "--force-renderer-accessibility", &site.url("/")], "Sign-up");
    let config = desk
        .home
        .config(json!({"profile": "form-fill", "apps": {"allow": ["chromium"]}, "approval": {"unattended": true}}));
    let run =
        ["skill", "run", "form-from-row", "--config", &config, "--input", "window=Sign-up", "--rows", "people.csv"];

    // Once just after a row has been submitted, and once at some time in the next.
    for (after, delay) in [(count / 4, 0), (count / 2, 600)] {
        let mut running = desk.home.command(&[BINARY]).args(run).stderr(Stdio::null()).spawn().unwrap();
        while joined().len() < after {
            assert!(running.try_wait().unwrap().is_none(), "{}", desk.home.read("people.results.csv"));
            pause(5);
        }
        pause(delay);
        running.kill().and_then(|()| running.wait()).unwrap();
    }
    let said = desk.home.fails(&run, "in doubt");
    let (rows, mut joined) = (results(&desk.home, "people.results.csv"), joined());
    assert!(rows.len() == count && rows.iter().filter(|(_, status)| status == "done").count() >= count - 2, "{said}");
    let mut expected: Vec<_> = (0..count).map(person).collect();
    for (number, status) in rows.iter().filter(|(_, status)| status != "done") {
        assert!(status == "in_doubt" && said.contains(&format!("row {number}: in_doubt")), "{said}");
        expected.retain(|row| *row != person(number - 3) || joined.contains(row));
    }
    // A row that fails before it is submitted is done by the next run.
    joined.sort_by_key(|row| row[1].clone());
    assert_eq!(joined, expected);
    assert!(desk.home.record(&[]).iter().all(|call| call["verdict"] != "ask"));
    assert!(desk.home.read("people.results.csv").contains(";\"'=1+1 1\";"));
}

#[test]
fn each_row_gets_its_ending_and_a_later_run_does_only_what_is_left() {
    let home = Home::new();
    let skill = keep(&home, "file", "L3", &[("file.write", json!({"path": "out/{{name}}", "content": "{{text}}"}))]);
    home.file("work/out/taken", "earlier");
    home.file("rows.csv", "Name,Text\na,1\ntaken,2\n../up,3\nb,4\n");
    let run = |approval, more: &[&str]| {
        let config = home.config(json!({"files": {"roots": ["work"]}, "approval": approval}));
        home.command(&[BINARY, "skill", "run", &skill, "--rows", "rows.csv", "--config", &config])
            .args(more)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let unattended = |more: &[&str]| run(json!({"unattended": true}), more).wait().unwrap().success();
    assert!(!unattended(&[]));
    assert_eq!(statuses(&home), ["done", "not_asked", "invalid", "done"]);

    // Rows may be moved and mended. One that has been run is not run again for having been changed.
    home.file("rows.csv", "Text,Name\n2,taken\n1,a\n3,up\n5,b\n");
    ["a", "b"].iter().for_each(|name| std::fs::remove_file(home.path("work/out").join(name)).unwrap());
    let mut attended = run(json!({"wait": "0s"}), &[]);
    eventually("it asks", || !home.queue().is_empty());
    home.fails(&["skill", "run", &skill, "--rows", "rows.csv"], "being run already");
    assert!(home.person(&["approve", home.queue()[0]["id"].as_str().unwrap()], "y").0);
    assert!(!attended.wait().unwrap().success());
    assert_eq!(statuses(&home), ["done", "done", "done", "in_doubt"]);
    assert!(unattended(&["--again", "5"]));
    assert_eq!(["taken", "up", "b"].map(|name| home.read(&format!("work/out/{name}"))), ["2", "3", "5"]);
    assert!(!home.path("work/out/a").exists());
    home.fails(&["skill", "run", &skill, "--rows", "rows.csv", "--results", "work/out/up"], "no results file");
}
