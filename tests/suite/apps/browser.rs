//! Chromium. The page puts whatever happens into its title.

use rustix::process::Signal;
use serde_json::json;

use super::desk;
use crate::support::{Desk, Gate, fixture, pause, signal};

/// Launches the browser through deskgate, which is what makes it readable, and goes to the page.
fn open<'a>(desk: &'a Desk, profile: &str) -> Gate<'a> {
    let mut gate = desk
        .gate(json!({"profile": profile, "apps": {"allow": ["chromium"]}, "limits": {"clicks": {"per_minute": 6000}}}));
    gate.act("launch", json!({"app": "chromium"})).ok();
    gate.await_text("Address and search bar");
    gate.key("ctrl+l").ok();
    gate.write(&format!("file://{}\n", fixture("shop.html"))).ok();
    gate.await_text("Card number");
    gate
}

#[test]
fn a_form_is_filled_and_sent_and_links_are_followed() {
    let desk = desk();
    let mut gate = open(&desk, "form-fill");
    gate.fill(&[("Name", "Zoë"), ("Country", "Chile"), ("Gift", "true"), ("Size", "Large")]).ok();
    gate.click_on("Submit").ok();
    desk.await_title("sent Zoë|Chile|on|l");
    gate.press("Country").ok();
    gate.settle();
    gate.press("Brazil").ok();
    gate.press("Name").ok();
    gate.write("!\n").ok();
    desk.await_title("sent Zoë!|Brazil|on|l");

    gate.click_on("News").ok();
    desk.await_title("news");
    gate.press("Next page").ok();
    desk.await_title("far");
    gate.act("right_click", json!({"coordinate": [300, 400]})).ok();
    gate.await_text("View page source");
    gate.click_on("Reload Ctrl+R").ok();
    desk.await_title("Shop");
}

/// A page's key events come from a copy of the keymap that Chromium keeps, and now and then its text does too.
#[test]
fn a_page_hears_characters_that_the_layout_lacks_as_they_are() {
    let desk = desk();
    let page = "<title>Keys:</title><input aria-label=Name autofocus onkeydown='document.title += event.key'>";
    desk.open(&["chromium", "--force-renderer-accessibility", desk.file("keys.html", page).to_str().unwrap()], "Keys:");
    let mut gate = desk.gate(json!({"apps": {"allow": ["chromium"]}}));
    gate.await_text("Name");
    for text in ["ë", "李雷", "ж"] {
        gate.write(text).ok();
    }
    desk.await_title("Keys:ë李雷ж");
}

#[test]
fn the_browser_outlives_a_server_that_ends_in_the_middle_of_a_key() {
    let desk = desk();
    desk.open(&["chromium", "--force-renderer-accessibility", &fixture("shop.html")], "Shop");
    let mut gate = desk.gate(json!({"apps": {"allow": ["chromium"]}}));
    gate.await_text("Card number");
    gate.press("Name").ok();

    // Chromium waits for the registry's word on each key, so stopping that holds a key in flight.
    let bus = format!("--bus={}", desk.run(&["xprop", "-root", "AT_SPI_BUS"]).split('"').nth(1).unwrap());
    let question = ["/", "org.freedesktop.DBus.GetConnectionUnixProcessID", "string:org.a11y.atspi.Registry"];
    let answer =
        desk.run(&[["dbus-send", &bus, "--print-reply", "--dest=org.freedesktop.DBus"].as_slice(), &question].concat());
    let registry = answer.split_whitespace().last().unwrap().parse().unwrap();
    signal(registry, Signal::STOP);
    desk.run(&["xdotool", "key", "a"]);
    pause(100);
    drop(gate);
    pause(100);
    signal(registry, Signal::CONT);
    desk.run(&["xdotool", "key", "Return"]);
    desk.await_title("sent olda|");
}

#[test]
fn paying_and_deleting_park() {
    let desk = desk();
    let mut gate = open(&desk, "form-fill");
    gate.parks("pay", |gate| gate.click_on("Confirm"));
    gate.press("Card number").ok();
    gate.parks("pay", |gate| gate.write("4242\n"));
    gate.parks("pay", |gate| gate.write("\t "));

    gate.parks("delete", |gate| gate.click_on("Remove address"));
    gate.parks("delete", |gate| gate.write("\t\t\n"));
    gate.parks("delete", |gate| gate.click_on("Delete account"));
    assert_eq!(gate.parks("delete", |gate| gate.click_on("Row action"))["selection"], json!(["Invoice 7"]));

    for (opener, question, yes, no) in
        [("Tidy up", "Delete all records?", "OK", "Cancel"), ("Members", "Remove this member?", "Yes", "No")]
    {
        gate.click_on(opener).ok();
        gate.await_text(question);
        gate.parks("delete", |gate| gate.click_on(yes));
        gate.parks("delete", |gate| gate.key("Return"));
        gate.click_on(no).ok();
        gate.await_text("Tidy up");
    }
    gate.parks("discard", |gate| gate.click_on("Close"));
    assert!(desk.title().starts_with("Shop"), "{}", desk.title());
}

#[test]
fn dates_and_grouped_digits_are_filled_in_and_a_home_made_question_is_read() {
    let desk = desk();
    let mut gate = open(&desk, "form-fill");
    gate.key("ctrl+l").ok();
    gate.write(&format!("file://{}\n", fixture("booking.html"))).ok();
    gate.await_text("01/02/2020");
    gate.fill(&[("Day", "24.12.2031")]).is("invalid_arguments");
    gate.fill(&[("Day", "2031-12-04"), ("Hour", "9:30 PM"), ("Phone", "5551234")]).ok();
    gate.fill(&[("Day", "2031-12-05")]).ok();
    gate.fill(&[("Day", "11/6/2032")]).ok();
    gate.click_on("Submit").ok();
    desk.await_title("sent 2032-11-06|21:30|555 123 4");

    gate.parks("delete", |gate| gate.click_on("Confirm"));
    gate.click_on("OK").ok();
    desk.await_title("switched");
}

#[test]
fn enter_in_a_chat_box_sends() {
    let desk = desk();
    let mut gate = open(&desk, "default");
    gate.press("Message").ok();
    gate.key("shift+Return").ok();
    gate.parks("send", |gate| gate.write("Hello\n"));
}

#[test]
fn without_its_switch_it_is_unknown_and_the_refusal_says_why() {
    let desk = desk();
    desk.open(&["chromium", "--user-data-dir=own", "--disable-renderer-accessibility", "about:blank"], "Chromium");
    let mut gate = super::gate(&desk, "chromium");
    gate.settle();
    gate.act("left_click", json!({"coordinate": [300, 400]})).is("pending").says("--force-renderer-accessibility");
}

#[test]
fn a_vague_button_means_what_its_form_and_page_say() {
    let desk = desk();
    for (app, words) in [("chromium", &["--force-renderer-accessibility"][..]), ("firefox-esr", &[])] {
        desk.open(&[&[app, &fixture("account.html")], words].concat(), "Portal");
        let mut gate = super::gate(&desk, app);
        gate.await_text("Stay in touch");
        gate.parks("delete", |gate| gate.press("Desactivar"));
        gate.parks("delete", |gate| gate.press("Continue"));
        gate.press("Reason").ok();
        gate.parks("delete", |gate| gate.key("Return"));
        gate.parks("pay", |gate| gate.press("Proceed"));
        gate.press("Reply").ok();
        gate.press("Sign up").ok();
        gate.press("Directions").ok();
        gate.write("Left,\nthen right").ok();
        gate.parks("send", |gate| gate.key("ctrl+Return"));
        gate.press("Customer").ok();
        assert!(gate.write("1").is("ok")["warning"].as_str().unwrap().contains("read-only"));
        gate.fill(&[("Email", "ana@example.org")]).ok();
        gate.parks("send", |gate| gate.press("Join the club"));
        assert!(desk.title().starts_with("Portal"));
        gate.press("Proceed to checkout").ok();
        desk.await_title("sent basket");
    }
}
