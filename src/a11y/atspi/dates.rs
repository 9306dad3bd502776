//! A web page's field for a date or a time, which has no text of its own but a spin button for each part.

use std::collections::HashMap;

use super::bus::{ACCESSIBLE, Asker, VALUE};
use super::top::Top;
use super::tree::Node;
use crate::a11y::{Scope, Wish};
use crate::policy::Role;

impl Asker<'_> {
    /// Fills in what it shows, which is nothing while no part is set, and how far each part goes.
    pub(super) async fn read_date(&self, top: &Top, field: &mut Node) {
        let (mut shown, mut is_set) = (String::new(), false);
        for part in Box::pin(self.walk(top, &field.id, Wish::just(Scope::Present))).await.nodes {
            if part.role == Role::Label {
                shown += if part.name.is_empty() { " " } else { &part.name };
            } else if part.role == Role::Slider {
                let mut all: HashMap<String, String> =
                    self.call(&part.id, ACCESSIBLE, "GetAttributes", &()).await.unwrap_or_default();
                let value = all.remove("valuetext").filter(|value| !["", "0"].contains(&value.as_str()));
                is_set |= value.is_some();
                shown += value.as_deref().unwrap_or("--");
                field.date_parts.push(self.get::<f64>(&part.id, VALUE, "MaximumValue").await.unwrap_or(0.0) as u32);
                field.first_part.get_or_insert(part.id);
            }
        }
        field.text = if is_set { shown } else { String::new() };
    }
}
