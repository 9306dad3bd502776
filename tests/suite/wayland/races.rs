//! Input while another app's window keeps coming up over the target, and takes the focus.

use serde_json::json;

use super::desk;
use crate::support::{times, unlimited};

#[test]
fn nothing_strays_where_the_check_and_the_input_are_one_step() {
    let desk = desk();
    let app = desk.probe("notes", json!({"at": [360, 290], "fields": ["Title"], "buttons": ["Refresh"]}));
    let intruder = desk.probe("bank", json!({"at": [190, 110], "size": [900, 560]}));
    intruder.order(json!({"flicker": true}));
    let mut gate = desk.gate(json!({"limits": unlimited()}));
    let (spot, wanted, mut sent, mut calls) = (app.at("Refresh"), times(20, 500), [0, 0], 0);
    while sent != [wanted; 2] {
        let is_click = sent[0] <= sent[1];
        app.order(json!({"focus": "Title", "brief": true}));
        let answer = match is_click {
            true => gate.act("left_click", json!({"coordinate": [spot[0] + calls % 20, spot[1]]})),
            false => gate.write(&char::from(b'a' + (calls % 26) as u8).to_string()),
        };
        calls += 1;
        match answer["status"].as_str().unwrap() {
            "ok" => sent[usize::from(!is_click)] += 1,
            // An app that has only just got the focus back may not know yet which control has it.
            "pending" => drop(gate.call("approval_wait", json!({"id": answer.id(), "withdraw": true}))),
            status => assert!(["app_not_allowed", "stale"].contains(&status), "{}", answer.head),
        }
    }
    let real = |event: &&serde_json::Value| event["button"] == 1 || event["key"].is_string();
    let [clicks, keys] = ["button-press", "key-press"].map(|kind| intruder.events(kind).iter().filter(real).count());
    let name = &desk.compositor().name;
    println!(
        "{name}: of {calls} calls, {wanted} clicks and {wanted} keys were sent; {clicks} clicks and {keys} keys strayed"
    );
    assert!(calls as usize > wanted * 2, "the intruder was never in the way");
    // Where they are two steps, the figure is in the docs.
    let most = |is_atomic: bool| if is_atomic { 0 } else { 4 + wanted / 20 };
    assert!(clicks <= most(name != "kwin") && keys <= most(name == "gnome"));
}
