//! What a person can do in the panel.

use serde_json::{Value, json};

use super::{Amendment, Panel, slot};
use crate::outcome::Failure;
use crate::policy::Level;
use crate::store::{ApprovalRequest, State};
use crate::text::clip;
use crate::tools::files::Keep;
use crate::upstream::text;

const TOO_LATE: &str = "That request is no longer waiting.";

impl Panel {
    pub(super) fn act(&self, route: &str, given: &Value) -> Result<Value, Failure> {
        let (store, id, config) = (&self.store, text(given, "id"), text(given, "config"));
        let in_time = |done: bool| if done { Ok(()) } else { Err(TOO_LATE) };
        match route {
            "approve" => {
                let request = store.request(id)?.ok_or(TOO_LATE)?;
                in_time(store.approve(id)?)?;
                return Ok(json!({"message": store.after_approval(&request)}));
            }
            "deny" => in_time(store.deny(id, Some(text(given, "reason").trim()).filter(|reason| !reason.is_empty()))?)?,
            "always" => {
                let is_offered = |it: &ApprovalRequest| it.state == State::Waiting && it.card.offers_always();
                let card = store.request(id)?.filter(is_offered).ok_or(TOO_LATE)?.card;
                Amendment::always(store, &self.source_of(&card.config)?, &card)?.apply(store)?;
                in_time(store.approve(id)?)?;
            }
            "stop" => return Ok(json!({"warning": store.stop()?})),
            "undo" => {
                let ids = Vec::from_iter(self.kept(given)?.0.into_iter().map(|kept| kept.id));
                let said = Keep::restore(&self.source.home, &if id.is_empty() { ids } else { vec![id.into()] })?;
                return Ok(json!({"message": clip(&said.join(" "), 600)}));
            }
            "disallow" | "remove-rule" => {
                let (list, key) =
                    if route == "disallow" { (&["apps", "allow"][..], "app") } else { (&["rules"][..], "rule") };
                Amendment::removing(store, &self.source_of(config)?, list, text(given, key))?.apply(store)?
            }
            "resume" => store.resume()?,
            "allow" => Amendment::allowing(store, &self.source_of(config)?, text(given, "app"))?.apply(store)?,
            "dismiss" => store.close_suggestion(config, text(given, "app"))?,
            "levels" => {
                let field = |name| given.get(name).cloned().unwrap_or_default();
                let (tools, level): (Vec<String>, Level) =
                    (serde_json::from_value(field("tools"))?, serde_json::from_value(field("level"))?);
                let set = |config: &mut _| {
                    let mut set =
                        |tool| slot(config, &["tools", tool, "permission_level"]).map(|it| *it = json!(level));
                    tools.iter().try_for_each(|tool| set(tool))
                };
                Amendment::draft(store, &self.source_of(config)?, set)?.apply(store)?;
            }
            _ => return Err("There is no such route.".into()),
        }
        Ok(json!({}))
    }
}
