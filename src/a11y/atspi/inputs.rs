//! The inputs of a web page that a browser shows as something else: dates as spin buttons, files and colours as buttons.

use super::bus::{Asker, VALUE};
use super::top::{Toolkit, Top};
use super::tree::Node;
use crate::a11y::date::{self, Looks};
use crate::a11y::{DatePart, Scope, Wish};
use crate::policy::Role;

impl Asker<'_> {
    /// Fills in what it shows, which is nothing while no part is set, and its parts.
    pub(super) async fn read_date(&self, top: &Top, field: &mut Node) {
        let tree = Box::pin(self.walk(top, &field.id, Wish::just(Scope::Present))).await;
        // Chromium has a node for each separator. Firefox has them in the field's text, around a mark for each part.
        let is_gecko = top.toolkit == Toolkit::Gecko;
        let mut shown = if is_gecko { self.text(&field.id, 0, 100).await } else { String::new() };
        let (mut looks, mut values) = (Vec::new(), Vec::new());
        for part in tree.nodes.into_iter().skip(1) {
            if part.role == Role::Label && !is_gecko {
                shown += if part.name.is_empty() { " " } else { &part.name };
            } else if matches!(part.role, Role::Slider | Role::Field) {
                let (text, value) = self.date_part(&part, is_gecko).await;
                let text = if value.is_some() { text.as_str() } else { "--" };
                shown = if is_gecko { shown.replacen('\u{fffc}', text, 1) } else { shown + text };
                let most = self.get::<f64>(&part.id, VALUE, "MaximumValue").await.map(|most| most as u32);
                let (width, is_text) = (part.bounds.map_or(0, |it| it.w), part.role == Role::Field);
                looks.push(Looks { name: part.name, most: most.filter(|_| !is_gecko), width, is_text });
                values.push((part.id, value));
            }
        }
        let input_type = self.attributes(&field.id).await.remove("text-input-type").unwrap_or_default();
        let is_set = values.iter().any(|(_, value)| value.is_some());
        let units = date::units(&input_type, &looks).unwrap_or_default();
        field.date_parts =
            values.into_iter().zip(units).map(|((id, value), unit)| DatePart { id, unit, value }).collect();
        field.text = if is_set { shown.replace('\u{fffc}', "") } else { String::new() };
    }

    async fn date_part(&self, part: &Node, is_gecko: bool) -> (String, Option<u32>) {
        if is_gecko {
            let text = self.text(&part.id, 0, 20).await;
            let half = text.to_lowercase().find(['a', 'p']).filter(|_| part.role == Role::Field);
            let value = text.parse().ok().or(half.map(|_| if text.contains(['p', 'P']) { 2 } else { 1 }));
            return (text, value);
        }
        let text = self.attributes(&part.id).await.remove("valuetext").unwrap_or_default();
        let value = self.get::<f64>(&part.id, VALUE, "CurrentValue").await.map(|value| value as u32);
        (text.clone(), value.filter(|_| !["", "0"].contains(&text.as_str())))
    }

    /// Finds out whether a button is an input for a file or a colour. No browser says so, but each has its way to
    /// put a file field's state into its name.
    pub(super) async fn read_picker(&self, top: &Top, button: &mut Node) {
        if button.name == button.text && !button.name.contains(": ") {
            return;
        }
        let all = self.attributes(&button.id).await;
        let has = |name: &str, value: &str| all.get(name).is_some_and(|it| it == value);
        if !has("tag", "input") || all.contains_key("src") || has("name-from", "value") {
            return;
        }
        let (name, text) = (button.name.as_str(), button.text.as_str());
        let split = match top.toolkit {
            // "Receipt Browse… a.txt", with the text "Browse…a.txt".
            Toolkit::Gecko => text.char_indices().skip(1).find_map(|(at, _)| {
                let (verb, state) = text.split_at(at);
                let label = name.strip_suffix(state)?.strip_suffix(' ')?.strip_suffix(verb)?.trim();
                Some((if label.is_empty() { verb } else { label }, state))
            }),
            // "Receipt: a.txt".
            _ => name.rsplit_once(": ").filter(|_| text.is_empty() || text == name),
        };
        match split.map(|(label, state)| (label.to_owned(), state.to_owned())) {
            Some((label, state)) => {
                (button.text, button.attached) = (std::mem::replace(&mut button.name, label), Some(state));
            }
            None => button.is_swatch = button.own_text().is_empty(),
        }
    }
}
