//! A page that is built as administration pages are, in both browsers.

use serde_json::json;

use super::desk;
use crate::support::fixture;

fn work(browser: &[&str]) {
    let desk = desk();
    let photo = desk.file("docs/me.txt", "");
    desk.open(&[browser, &[&fixture("admin.html")]].concat(), "Admin");
    let mut gate = desk.gate(json!({
        "profile": "form-fill", "apps": {"allow": [browser[0]]}, "files": {"roots": ["docs"]},
        "limits": {"clicks": {"per_minute": 6000}},
    }));
    gate.await_text("Bob Li");
    gate.fill(&[("Action", "Merge")]).is("failed").says("disabled");
    gate.fill(&[("Select Bob", "true"), ("Action", "Delete permanently")]).ok();
    assert_eq!(
        gate.parks("delete", |gate| gate.press("Go"))["selection"],
        json!(["a page with 1 marked row", "Bob Li"])
    );
    gate.parks("delete", |gate| gate.fill(&[("More", "Delete all users")]));
    gate.fill(&[("Action", "Export")]).ok();
    gate.press("Go").ok();
    desk.await_title("Admin applied");
    assert!(!desk.title().contains("changed"));

    let mut values = vec![("Email", "nobody"), ("Country", "US"), ("Zip", "😀1"), ("Notes", "a\n"), ("Sizes", "M, Z")];
    values.extend([("Bio", "b\nc"), ("Alerts", "true"), ("Seat", "Window"), ("Photo", photo.to_str().unwrap())]);
    gate.fill(&values).ok();
    gate.press("Save").is("failed").says("not sent");
    gate.fill(&[("Email", "a@b.example")]).ok();
    gate.press("Save").ok();
    desk.await_title(r#"["a@b.example","😀1","a\n","M","Z","me.txt",["b","c"],"true","Window"]"#);
}

#[test]
fn chromium() {
    work(&["chromium", "--force-renderer-accessibility"]);
}

#[test]
fn firefox() {
    work(&["firefox-esr"]);
}
