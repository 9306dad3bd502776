//! A secret reaches its password field, and nothing else.

use serde_json::json;

use super::{ENGINES, browse, desk, gets, site};
use crate::support::{Answer, Site, times};

const PASSWORD: &str = "tr0ub4dor & Wörter";
const IN_FORM: &str = "tr0ub4dor+%26+W%C3%B6rter";

#[test]
fn a_secret_goes_only_into_a_password_field_of_its_own_frame() {
    for engine in ENGINES {
        let (mut desk, site, other) = (desk(), site(), site());
        desk.home.env.push(("CRM".into(), PASSWORD.into()));
        let secrets =
            json!({"crm": {"value": "${CRM}", "sites": [site.host]}, "unset": {"value": "${NONE}", "sites": ["*"]}});
        let mut gate = browse(&desk, engine, &site, &format!("/?other={}", other.url("")), json!({"secrets": secrets}));
        let fill =
            |label, secret| json!({"fields": [{"label": "Name", "value": "ada"}, {"label": label, "secret": secret}]});
        gate.press("Embed").ok();
        gate.await_text("Inner");
        gate.call("fill_form", fill("Code", "crn")).is("not_found").says("crm");
        gate.call("fill_form", fill("Code", "unset")).is("unavailable").says("NONE");
        for label in ["Name", "Inner"] {
            gate.call("fill_form", fill(label, "crm")).is("denied_by_policy");
            gate.press(label).ok();
            gate.act("type", json!({"secret": "crm"})).is("denied_by_policy");
        }
        let mut said: Vec<Answer> = vec![gate.call("fill_form", fill("Code", "crm")).is("ok")];
        gate.key("BackSpace").is("denied_by_policy");
        gate.key("ctrl+a").ok();
        said.push(gate.act("type", json!({"secret": "crm"})).is("ok"));

        gate.press("Peek").ok();
        gate.settle();
        said.extend(["read_ui", "read_text", "status"].map(|tool| gate.call(tool, json!({})).is("ok")));
        gate.call("wait_for", json!({"text": "tr0ub", "timeout": 0})).is("timeout");
        let ([x, y], picture) = (gate.find("Code").map(|at| at as u32), gate.call("screenshot", json!({})).picture());
        let shades = (x - 60..x + 60).map(|x| picture.get_pixel(x, y)[0]);
        assert!(shades.clone().max().unwrap() - shades.min().unwrap() < 30, "{engine}: the field shows its text");
        gate.press("Code").ok();
        gate.key("ctrl+c").is("denied_by_policy");

        gate.press("Sign in").ok();
        gets(&site, "/in");
        assert_eq!(
            site.requests().iter().find(|it| it.path == "/in").unwrap().body,
            format!("name=ada&code={IN_FORM}")
        );
        assert!(said.iter().all(|it| !it.raw.to_string().contains("tr0ub")), "{engine}");
        drop(gate);
        std::fs::remove_dir_all(desk.home.path(".deskgate/browsers")).unwrap();
        assert!(!desk.home.has_stored("tr0ub"));
    }
}

/// `ENDURE=1` fills 50 rows.
#[test]
fn a_skill_logs_in_and_fills_rows_without_a_question() {
    let (mut desk, count) = (desk(), times(5, 50));
    desk.home.env.push(("CRM".into(), PASSWORD.into()));
    let site = Site::answering(|asked| {
        let page = match asked.path.as_str() {
            "/in" if asked.body.ends_with(IN_FORM) => {
                "<form method=post action=/row><label>Town <input name=t></label><button>Save</button></form>"
            }
            "/row" => "Stored",
            _ => {
                "<form method=post action=/in><label>Code <input type=password name=c></label><button>Sign in</button></form>"
            }
        };
        ("200 OK\r\nContent-Type: text/html; charset=utf-8".into(), format!("<title>CRM</title>{page}").into())
    });
    let steps = [
        ("computer", json!({"action": "launch", "app": "chromium", "open": site.url("/")})),
        ("fill_form", json!({"fields": [{"label": "Code", "secret": "crm"}]})),
        ("computer", json!({"action": "left_click", "label": "Sign in"})),
        ("fill_form", json!({"fields": [{"label": "Town", "value": "{{town}}"}]})),
        ("computer", json!({"action": "left_click", "label": "Save"})),
        ("wait_for", json!({"text": "Stored"})),
    ];
    let steps = steps.map(|(tool, with)| (format!("desktop.{tool}"), with));
    crate::skills::keep(&desk.home, "crm", "L2", &steps.each_ref().map(|(name, with)| (name.as_str(), with.clone())));
    desk.file("towns.csv", &(0..count).fold("town\n".to_owned(), |text, nth| text + &format!("Ulm{nth}\n")));
    let config = desk.home.config(json!({
        "apps": {"allow": ["chromium"]}, "browser": {"sites": [site.host]}, "approval": {"unattended": true},
        "secrets": {"crm": {"value": "${CRM}", "sites": [site.host]}},
    }));
    let said = desk.home.succeeds(&["skill", "run", "crm", "--config", &config, "--rows", "towns.csv"]);
    let rows: Vec<String> = site.requests().into_iter().filter(|it| it.path == "/row").map(|it| it.body).collect();
    assert_eq!(rows, Vec::from_iter((0..count).map(|nth| format!("t=Ulm{nth}"))));
    std::fs::remove_dir_all(desk.home.path(".deskgate/browsers")).unwrap();
    assert!(!(said + &desk.home.read("towns.results.csv")).contains("tr0ub") && !desk.home.has_stored("tr0ub"));
}
