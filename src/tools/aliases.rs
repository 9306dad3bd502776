//! The actions of OpenAI's and Gemini's computer-use models, as `computer`'s own.

use serde_json::{Value, json};

use crate::outcome::{Object, object};

/// Both give a distance to scroll, and a notch of the wheel is about this far.
const NOTCH: f64 = 100.0;
/// Gemini's points are in thousandths of the screenshot.
const GEMINI_POINTS: [&str; 5] = ["click_at", "hover_at", "type_text_at", "scroll_at", "drag_and_drop"];

/// The actions that one stands for. Whatever is not understood stays as it is, for the schema to refuse.
pub fn translate(given: Value) -> Vec<Value> {
    let Value::Object(mut given) = given else { return vec![given] };
    // OpenAI's action is an object with a `type`.
    if let Some(inner) = given.get("action").and_then(Value::as_object).cloned() {
        given.shift_remove("action");
        given.extend(inner);
    }
    if !given.contains_key("action") {
        rename(&mut given, "type", "action");
    }
    let name = given.get("action").and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
    if let Some(point) = point(&mut given, "x", "y") {
        given.insert("coordinate".into(), point);
        given.extend(GEMINI_POINTS.contains(&name.as_str()).then(|| ("thousandths".into(), true.into())));
    }
    // deskgate asks for itself.
    given.shift_remove("safety_decision");
    rename(&mut given, "keys", "text");
    let mut actions: Vec<Object> = own_actions(&name, &mut given).into_iter().map(object).collect();
    let last = actions.pop().unwrap_or_default();
    given.extend(last);
    actions.into_iter().chain([given]).map(Value::from).collect()
}

/// Takes out of `given` what it uses. The rest belongs to the last action.
fn own_actions(name: &str, given: &mut Object) -> Vec<Value> {
    let key = |chord: &str| json!({"action": "key", "text": chord});
    let mut word = |name: &str| Some(given.shift_remove(name)?.as_str()?.to_lowercase());
    vec![match name {
        "click" | "click_at" => match word("button").as_deref().unwrap_or("left") {
            "wheel" => json!({"action": "middle_click"}),
            button @ ("back" | "forward") => {
                given.shift_remove("coordinate");
                return own_actions(&format!("go_{button}"), given);
            }
            button => json!({"action": format!("{button}_click")}),
        },
        "move" | "hover_at" => json!({"action": "mouse_move"}),
        "keypress" | "key_combination" => json!({"action": "key"}),
        "go_back" => key("alt+Left"),
        "go_forward" => key("alt+Right"),
        "search" => key("ctrl+l"),
        "open_web_browser" => json!({"action": "screenshot"}),
        "wait_5_seconds" => json!({"action": "wait", "duration": 5}),
        "scroll_document" => match word("direction").as_deref() {
            Some("up") => key("Page_Up"),
            Some("down") => key("Page_Down"),
            sideways => json!({"action": "scroll", "scroll_direction": sideways}),
        },
        "scroll_at" => {
            let direction = word("direction");
            json!({"action": "scroll", "scroll_direction": direction, "scroll_amount": notches(number(given, "magnitude").unwrap_or(800.0))})
        }
        "scroll" if given.contains_key("scroll_x") || given.contains_key("scroll_y") => {
            let [across, down] = ["scroll_x", "scroll_y"].map(|name| number(given, name).unwrap_or(0.0));
            let (far, ways) =
                if across.abs() > down.abs() { (across, ("left", "right")) } else { (down, ("up", "down")) };
            json!({"scroll_direction": if far < 0.0 { ways.0 } else { ways.1 }, "scroll_amount": notches(far)})
        }
        "drag" => {
            let path = given.shift_remove("path").and_then(|path| path.as_array().cloned()).unwrap_or_default();
            let end = |at: Option<&Value>| at.map(|at| point(&mut object(at.clone()), "x", "y").unwrap_or(at.clone()));
            json!({"action": "left_click_drag", "start_coordinate": end(path.first()), "coordinate": end(path.last())})
        }
        "drag_and_drop" => {
            let (from, to) = (given.shift_remove("coordinate"), point(given, "destination_x", "destination_y"));
            json!({"action": "left_click_drag", "start_coordinate": from, "coordinate": to})
        }
        "navigate" => {
            let address = json!({"action": "type", "text": given.shift_remove("url")});
            // The address bar completes what is typed from its history, and Delete takes that back.
            return vec![key("ctrl+l"), address, key("Delete"), key("Return")];
        }
        "type_text_at" => {
            let mut is_wanted = |name: &str| given.shift_remove(name).is_none_or(|it| it != false && it != "false");
            let (clears, enters) = (is_wanted("clear_before_typing"), is_wanted("press_enter"));
            let target = ["coordinate", "thousandths", "ref", "label"]
                .map(|name| Some((name.into(), given.shift_remove(name)?)));
            let click: Object = target.into_iter().flatten().chain([("action".into(), "left_click".into())]).collect();
            let text = json!({"action": "type", "text": given.shift_remove("text")});
            let all = [Some(click.into()), clears.then(|| key("ctrl+a")), Some(text), enters.then(|| key("Return"))];
            return all.into_iter().flatten().collect();
        }
        _ => json!({}),
    }]
}

fn rename(given: &mut Object, from: &str, to: &str) {
    if let Some(value) = given.shift_remove(from).filter(|value| !value.is_null() && *value != json!([])) {
        given.insert(to.into(), value);
    }
}

fn point(given: &mut Object, x: &str, y: &str) -> Option<Value> {
    given.contains_key(y).then(|| Some(json!([given.shift_remove(x)?, given.shift_remove(y)?])))?
}

fn number(given: &mut Object, name: &str) -> Option<f64> {
    let value = given.shift_remove(name)?;
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn notches(distance: f64) -> f64 {
    (distance.abs() / NOTCH).round().clamp(1.0, 100.0)
}
