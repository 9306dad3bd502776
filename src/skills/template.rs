//! `{{name}}` in a skill. A value is put in once, as data: never as a placeholder, a command, a key or a path's folder.

use serde_json::Value;

use super::inputs::{Known, Type, Values, as_text};
use crate::text::{clip, quoted, shell_quoted};

/// After any of these, what quoting means to a shell is no longer simple.
const INTRICATE: [&str; 8] = ["`", "<<", "$(", "${", "$'", "$[", "((", "[["];

enum Piece<'a> {
    Literal(&'a str),
    Placeholder(&'a str),
}

/// What the text around a placeholder is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Plain,
    Keys,
    Shell,
    Sql,
    Url,
    Path,
}

impl Syntax {
    fn of(argument: &str) -> Self {
        match argument {
            "command" | "cmd" | "script" => Self::Shell,
            "sql" => Self::Sql,
            "url" | "uri" => Self::Url,
            "path" | "to" | "cwd" => Self::Path,
            _ => Self::Plain,
        }
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once("{{") {
        pieces.extend((!before.is_empty()).then_some(Piece::Literal(before)));
        if let Some(rest) = after.strip_prefix("{{") {
            pieces.push(Piece::Literal("{{"));
            text = rest;
            continue;
        }
        pieces.extend(after.starts_with('{').then_some(Piece::Literal("{")));
        let is_foreign = |c: char| c.is_ascii_punctuation() && !"_-.".contains(c);
        let is_name = |name: &str| name.contains(char::is_alphanumeric) && !name.contains(is_foreign);
        let Some((name, rest)) = after.trim_start_matches('{').split_once("}}").filter(|(name, _)| is_name(name))
        else {
            let shown = quoted(&format!("{{{{{}", clip(after, 20)));
            return Err(format!("{shown} is no placeholder such as {{{{name}}}}; {{{{{{{{ stands for two braces"));
        };
        pieces.push(Piece::Placeholder(name.trim()));
        text = rest;
    }
    pieces.extend((!text.is_empty()).then_some(Piece::Literal(text)));
    Ok(pieces)
}

/// The text as it has to be written so that nothing in it is a placeholder.
pub fn escaped(text: &str) -> String {
    text.replace("{{", "{{{{")
}

/// The placeholders in the value of an argument.
pub fn names(argument: &str, text: &str) -> Result<Vec<String>, String> {
    let (mut names, mut before) = (Vec::new(), String::new());
    for piece in pieces(text)? {
        match piece {
            Piece::Literal(literal) => before += literal,
            Piece::Placeholder(name) if Syntax::of(argument) == Syntax::Shell && open_quote(&before).is_err() => {
                return Err(format!(
                    "{{{{{name}}}}} cannot be quoted safely there; set a variable to it at the start of the command"
                ));
            }
            Piece::Placeholder(name) => {
                before.push('x');
                names.push(name.to_owned());
            }
        }
    }
    Ok(names)
}

pub fn names_in(with: &Value) -> Result<Vec<String>, String> {
    fn within(argument: &str, value: &Value) -> Result<Vec<String>, String> {
        let all: Result<Vec<_>, _> = match value {
            Value::String(text) => return names(argument, text),
            Value::Array(items) => items.iter().map(|item| within("", item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, value)| within(name, value)).collect(),
            _ => Ok(Vec::new()),
        };
        Ok(all?.concat())
    }
    within("", with)
}

/// The arguments with their values. One that is nothing but an input that was left out is left out too.
pub fn fill(with: &Value, values: &Values) -> Result<Value, String> {
    match with {
        Value::String(text) => fill_text(Syntax::Plain, text, values),
        Value::Array(items) => items.iter().map(|item| fill(item, values)).collect(),
        Value::Object(fields) => {
            let mut filled = crate::outcome::Object::new();
            for (name, value) in fields {
                let syntax =
                    if name == "text" && fields.contains_key("action") { Syntax::Keys } else { Syntax::of(name) };
                match value.as_str().map_or_else(|| fill(value, values), |text| fill_text(syntax, text, values))? {
                    Value::Null if value.is_string() && (syntax == Syntax::Keys || name == "value") => {
                        filled.insert(name.clone(), "".into())
                    }
                    Value::Null if value.is_string() => None,
                    done => filled.insert(name.clone(), done),
                };
            }
            Ok(filled.into())
        }
        other => Ok(other.clone()),
    }
}

pub fn fill_words(text: &str, values: &Values) -> Result<String, String> {
    fill_text(Syntax::Plain, text, values).map(|filled| as_text(&filled))
}

fn fill_text(syntax: Syntax, text: &str, values: &Values) -> Result<Value, String> {
    let (pieces, mut filled, mut literal) = (pieces(text)?, String::new(), String::new());
    for (nth, piece) in pieces.iter().enumerate() {
        let name = match piece {
            Piece::Literal(part) => {
                (filled, literal) = (filled + part, literal + part);
                continue;
            }
            Piece::Placeholder(name) => name,
        };
        let (value, kind) = look_up(name, values)?;
        let keeps_type = value.is_null() || !matches!(syntax, Syntax::Shell | Syntax::Sql);
        if pieces.len() == 1 && !value.is_string() && keeps_type {
            return Ok(value);
        }
        let (value, unfit) = (as_text(&value), |what: &str| Err(format!("{{{{{name}}}}} {what}")));
        let is_folder =
            nth == 0 && pieces.get(1).is_none_or(|next| matches!(next, Piece::Literal(next) if next.starts_with('/')));
        filled += &match syntax {
            Syntax::Keys if kind != Type::Lines && value.contains(char::is_control) => {
                return unfit("holds a line break or a tab, which would be typed as a key; an input of type lines may");
            }
            Syntax::Keys if value.contains(|c: char| c.is_control() && !"\r\n\t".contains(c)) => {
                return unfit("holds a control character");
            }
            Syntax::Shell => {
                let quote = open_quote(&literal).unwrap_or_default();
                format!("{quote}{}{quote}", shell_quoted(&value))
            }
            Syntax::Sql if literal.matches('\'').count() % 2 == 1 && !value.contains('\\') => value.replace('\'', "''"),
            Syntax::Sql if !value.chars().all(|c| c.is_ascii_digit() || c == '.') => {
                return unfit("has to be digits, or stand in single quotes and hold no backslash");
            }
            Syntax::Url if nth > 0 && !value.is_empty() && value.trim_matches('.').is_empty() => {
                return unfit("cannot be dots alone");
            }
            Syntax::Url if nth > 0 => {
                url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
            }
            Syntax::Path
                if !is_folder && (value.contains(['/', '\\']) || ["", ".", ".."].contains(&value.as_str())) =>
            {
                return unfit("is a part of a path, so it has to be a plain name");
            }
            _ => value,
        };
        literal.push('x');
    }
    Ok(filled.into())
}

fn look_up(name: &str, values: &Values) -> Result<(Value, Type), String> {
    let mut parts = name.split('.');
    match values.get(parts.next().unwrap_or_default()) {
        Some(Known::Input(value, kind)) => Ok((value.clone(), *kind)),
        Some(Known::Result(text, _)) if !name.contains('.') => Ok((text.as_str().into(), Type::Text)),
        Some(Known::Result(_, fields)) => {
            let found = fields.pointer(&parts.map(|part| format!("/{part}")).collect::<String>());
            Ok((found.cloned().ok_or_else(|| format!("the result has nothing for {{{{{name}}}}}"))?, Type::Text))
        }
        // Only a dry run has no result yet.
        None => Ok((format!("{{{{{name}}}}}").into(), Type::Text)),
    }
}

/// The quote that is open at the end of this part of a command, or an error if that cannot be told.
fn open_quote(command: &str) -> Result<&'static str, ()> {
    let (mut open, mut chars) = ("", command.chars());
    while let Some(c) = chars.next() {
        match (open, c) {
            ("'", '\'') | ("\"", '"') => open = "",
            ("'", _) => {}
            (_, '\\') => drop(chars.next().ok_or(())?),
            (_, '$') if chars.as_str().is_empty() => return Err(()),
            ("", '#') => return Err(()),
            ("", '\'') => open = "'",
            ("", '"') => open = "\"",
            _ => {}
        }
    }
    if INTRICATE.iter().any(|form| command.contains(form)) { Err(()) } else { Ok(open) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fuzzed_text_that_is_escaped_comes_back_as_it_was() {
        crate::fuzz::texts(&["echo \"{{a}}\" '{{ b.c }}' $(x {{d}}) {{{{e}}"], |text| {
            let _ = names("command", text);
            assert_eq!(fill_words(&escaped(text), &Values::default()).as_deref(), Ok(text));
        });
    }

    fn filled(with: Value, value: &str) -> Result<Value, String> {
        let mut values = Values::default();
        values.add_result("a", value.into(), json!({"n": [7]}));
        names_in(&with)?;
        fill(&with, &values)
    }

    #[test]
    fn a_value_is_data_wherever_it_stands() {
        for (with, value, expected) in [
            (json!({"content": "{{a}} {{{ A }}} {{{{a}}"}), "{{a}}\"", json!({"content": "{{a}}\" {{{a}}\"} {{a}}"})),
            (json!({"page": "{{a.n.0}}"}), "", json!({"page": 7})),
            (
                json!({"url": "https://a.org/?q={{a}}"}),
                "x y&z=/#",
                json!({"url": "https://a.org/?q=x%20y%26z%3D%2F%23"}),
            ),
            (json!({"sql": "select '{{a}}'"}), "'; drop", json!({"sql": "select '''; drop'"})),
            (json!({"path": "{{a}}/b"}), "c/d", json!({"path": "c/d/b"})),
        ] {
            assert_eq!(filled(with, value), Ok(expected));
        }
        for (with, value) in [
            (json!({"action": "type", "text": "{{a}}"}), "x\n"),
            (json!({"actions": [{"action": "type", "text": "b{{a}}"}]}), "\t"),
            (json!({"path": "notes/{{a}}.md"}), "../x"),
            (json!({"sql": "select {{a}}"}), "1; drop"),
            (json!({"command": "echo \"$(cat {{a}})\""}), "x"),
            (json!({"command": "echo \\{{a}}"}), "x"),
            (json!({"content": "{{a.missing}}"}), "x"),
        ] {
            assert!(filled(with.clone(), value).is_err(), "{with}");
        }
    }

    #[test]
    fn bash_takes_any_value_for_one_word() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..40 {
            let value: String = (0..random.usize(..12))
                .map(|_| random.choice("a '\"\\$`;&|(){}*#!\n".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            let command =
                filled(json!({"command": "printf '<%s>' {{a}} 'b{{a}}' \"c{{a}}\" \\'{{a}}"}), &value).unwrap();
            let printed =
                std::process::Command::new("bash").args(["-c", command["command"].as_str().unwrap()]).output().unwrap();
            assert_eq!(String::from_utf8(printed.stdout).unwrap(), format!("<{value}><b{value}><c{value}><'{value}>"));
        }
    }
}
