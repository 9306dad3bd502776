//! The panel in real Chromium. Each view that is looked at is saved to `target/tmp/panel/`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Desk, fixture, installed};

pub struct Page {
    pub link: String,
    /// Of the panel's process.
    pub pid: u32,
    orders: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

pub fn start_panel(desk: &Desk) -> (u32, String) {
    let (pid, _, output) = desk.keep(desk.home.command(&[BINARY, "panel"]).stdout(Stdio::piped()));
    let (mut output, mut link) = (BufReader::new(output.unwrap()), String::new());
    output.read_line(&mut link).unwrap();
    std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
    (pid, link.trim().to_owned())
}

impl Page {
    pub fn open(desk: &Desk) -> Self {
        let words =
            [installed("node/bin/node"), fixture("browser.mjs"), installed("node/node_modules/playwright-core")];
        let (_, orders, answers) = desk.keep(
            desk.home.command(&words.each_ref().map(String::as_str)).stdin(Stdio::piped()).stdout(Stdio::piped()),
        );
        let (pid, link) = start_panel(desk);
        let mut page = Self { link, pid, orders: orders.unwrap(), answers: BufReader::new(answers.unwrap()).lines() };
        page.order(json!(["open", page.link]));
        page
    }

    #[track_caller]
    pub fn order(&mut self, order: Value) -> Value {
        writeln!(self.orders, "{order}").unwrap();
        let mut answer: Value = serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap();
        assert!(answer["error"].is_null(), "{order}: {}", answer["error"].as_str().unwrap());
        answer["value"].take()
    }

    /// Each step is an order and its one word, such as `click Approve`.
    #[track_caller]
    pub fn go(&mut self, steps: &[&str]) {
        for step in steps {
            self.order(json!(step.split_once(' ').unwrap()));
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        self.order(json!(["evaluate", script]))
    }

    /// In light and dark, and narrow, where nothing may stick out.
    #[track_caller]
    pub fn look(&mut self, name: &str) {
        for (scheme, width) in [("dark", 360), ("light", 860)] {
            let path = format!("{}/panel/{name}-{scheme}.png", env!("CARGO_TARGET_TMPDIR"));
            assert_eq!(self.order(json!(["picture", path, scheme, width])), true, "{name} is too wide");
        }
        assert_eq!(self.order(json!(["faults"])), json!([]));
    }
}
