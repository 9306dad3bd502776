//! Four jobs in each browser.

use itertools::Itertools;
use serde_json::json;

use super::{keys, launch};
use crate::apps::desk;
use crate::skills::record;
use crate::support::{Desk, Gate, Site, eventually, fixture, times, unlimited};

struct Browser<'a> {
    desk: &'a Desk,
    site: &'a Site,
    app: &'a str,
}

#[test]
fn chromium() {
    jobs("chromium");
}

#[test]
fn firefox() {
    jobs("firefox-esr");
}

fn jobs(app: &str) {
    let desk = desk();
    let site = Site::new(|path| {
        let page = std::fs::read(fixture(path)).unwrap_or("<title>Thanks</title>Thank you".into());
        ("200 OK\r\nContent-Type: text/html".into(), page)
    });
    desk.file("work/me.txt", "a portrait");
    let browser = Browser { desk: &desk, site: &site, app };
    let mut gate = desk.home.serve(&["--config", &browser.config("default")]);
    launch(&mut gate, app, &site.url("/fields.html"), "Profile");
    browser.fill_every_kind_of_field(&mut gate);
    browser.close_an_account(&mut gate);
    browser.record_an_upload();
    browser.run_it_for_each_row();
}

impl Browser<'_> {
    fn config(&self, profile: &str) -> String {
        let (apps, files) = (json!({"allow": [self.app]}), json!({"roots": ["~/work"]}));
        self.desk.home.config(json!({"profile": profile, "apps": apps, "files": files, "limits": unlimited()}))
    }

    fn go_to(&self, gate: &mut Gate, page: &str, text: &str) {
        gate.key("ctrl+l").ok();
        gate.write(&format!("{}\n", self.site.url(page))).ok();
        gate.await_text(text);
    }

    /// The values of each form that the server has had, with bars between them.
    fn sent(&self) -> Vec<String> {
        let values = |body: &str| {
            let boundary = format!("\r\n{}", body.lines().next().unwrap());
            body.split(&boundary).filter_map(|part| part.split_once("\r\n\r\n")).map(|(_, value)| value).join("|")
        };
        self.site.requests().iter().filter(|asked| asked.path == "/sent").map(|asked| values(&asked.body)).collect()
    }

    fn fill_every_kind_of_field(&self, gate: &mut Gate) {
        let fields = [
            ("Name", "Zoë 李", "Zoë 李"),
            ("Email", "zoe@example.org", "zoe@example.org"),
            ("Phone", "+49 30 1234", "+49 30 1234"),
            ("Website", "https://example.org/", "https://example.org/"),
            ("Topic", "tea", "tea"),
            ("Passphrase", "", ""),
            ("Guests", "12", "12"),
            ("Day", "2026-11-05", "2026-11-05"),
            ("Country", "Chile", "Chile"),
            ("Gift", "true", "on"),
            ("Hour", "21:30", "21:30"),
            ("Arrival", "2031-12-04T09:05", "2031-12-04T09:05"),
            ("Month", "2031-02", "2031-02"),
            ("Week", "2031-W05", "2031-W05"),
            ("Volume", "70", "70"),
            ("Colour", "#336699", "#336699"),
            ("Town", "Gr", "Gr"),
            ("Meals", "Breakfast, Dinner", "Breakfast|Dinner"),
            ("Size", "Large", "l"),
            ("Remarks", "one\ntwo", "one\r\ntwo"),
            ("Photo", "me.txt", "a portrait"),
        ];
        gate.await_text("Email");
        // Firefox offers a password in a list that it calls a menu.
        gate.press("Passphrase").ok();
        gate.settle();
        gate.parks("access", |gate| gate.write("x"));
        if self.app == "firefox-esr" {
            gate.key("Down").ok();
            gate.parks("unknown", |gate| gate.write("x"));
            gate.key("Escape").ok();
        }
        let (photo, typed) = fields.split_last().unwrap();
        gate.fill(&typed.iter().map(|(label, value, _)| (*label, *value)).collect_vec()).ok();
        gate.fill(&[(photo.0, photo.1)]).ok();
        gate.confirmed("send", &[&self.site.host, "zoe@example.org", "Chile", "me.txt"], |gate| gate.press("Submit"));
        eventually("it is sent", || !self.sent().is_empty());
        assert_eq!(self.sent(), [fields.map(|(_, _, sent)| sent).join("|")]);
    }

    fn close_an_account(&self, gate: &mut Gate) {
        self.go_to(gate, "/walk.html", "Swap");
        let ran = || self.site.requests().into_iter().filter(|asked| asked.body.starts_with("run")).count();
        gate.press("Name").ok();
        gate.parks("delete", |gate| gate.write("\t "));
        gate.press("Name").ok();
        assert_eq!(ran(), 0);
        gate.confirmed("delete", &["Delete account"], |gate| keys(gate, "Tab space"));
        eventually("it is pressed", || ran() == 1);
    }

    /// The file is chosen as an agent that goes by pictures would, in the browser's chooser.
    fn record_an_upload(&self) {
        let mut gate = self.desk.home.serve(&["--config", &self.config("form-fill")]);
        self.go_to(&mut gate, "/expense.html", "Purpose");
        let values =
            [("Purpose", "Tea"), ("Date of expense", "2026-11-05"), ("Category", "Meals"), ("Billable", "yes")];
        gate.fill(&values).ok();
        gate.press("Receipt").ok();
        let chooser = if self.app == "chromium" { "Open File" } else { "File Upload" };
        gate.call("wait_for", json!({"window": chooser, "settled": true})).ok();
        gate.write(self.desk.home.path("work/me.txt").to_str().unwrap()).ok();
        gate.settle();
        gate.click_on("Open").ok();
        gate.call("wait_for", json!({"window": "Expenses", "settled": true})).ok();
        gate.press("Submit").ok();
        gate.await_text("Thank you");
        assert_eq!(self.sent()[1..], ["Tea|2026-11-05|Meals|on|a portrait"]);
        let skill = record(&mut gate, &["--inputs"]);
        assert!(!skill.contains("coordinate") && !skill.contains("secret"), "{skill}");
    }

    /// Of the rows, one has no form at its address, and one a file that is not there.
    fn run_it_for_each_row(&self) {
        let (home, count) = (&self.desk.home, times(2, 10));
        let row = |nth: usize| format!("Trip {nth},2026-03-{:02},{}", nth + 1, ["Books", "Travel"][nth % 2]);
        let line = |nth: usize, file: &str| format!("{},no,{}\n", row(nth), home.path(file).display());
        let good = (0..count).map(|nth| {
            home.file(&format!("work/{nth}.txt"), format!("receipt {nth}"));
            line(nth, &format!("work/{nth}.txt"))
        });
        let heading = "Purpose,Date of expense,Category,Billable,Receipt\n";
        home.file("rows.csv", format!("{heading}{}{}", line(20, "work/lost.txt"), good.collect::<String>()));
        let said = home.said(&["skill", "run", "again", "--config", &self.config("form-fill"), "--rows", "rows.csv"]).1;
        let results = home.read("rows.results.csv");
        let statuses = results.lines().skip(1).map(|line| line.split(',').nth(1).unwrap().trim_matches('"'));
        assert_eq!(statuses.collect_vec(), [vec!["failed"], vec!["done"; count]].concat(), "{said}");
        assert!(results.lines().next().unwrap().contains("Date of expense"));
        let expected = (0..count).map(|nth| format!("{}|receipt {nth}", row(nth).replace(',', "|")));
        assert_eq!(self.sent()[2..], expected.collect_vec());
    }
}
