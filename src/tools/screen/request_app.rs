//! Asking the person for an app that is not allowed.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Step};
use crate::desktop::Program;
use crate::outcome::{Result, Status, invalid};
use crate::policy::{AppName, Facts, Finding, KNOWN_APPS, Kind, Standing};
use crate::text::quoted;

/// Ask the person to let you drive an app that is not allowed, if your task needs it.
#[derive(Deserialize, JsonSchema)]
pub struct RequestApp {
    /// As windows lists it, or its command
    app: String,
}

impl RequestApp {
    pub fn plan(&self, cx: &Context, task: &str) -> Result<Step<Option<AppName>>> {
        let name: AppName = self.app.trim().parse().map_err(invalid)?;
        let scene = if cx.imagined.is_some() { Default::default() } else { cx.scene()? };
        let open = cx.visible(&scene).map(|window| window.app.clone()).find(|app| name.is(app));
        let app =
            open.or_else(|| Some(Program::named(name.as_str(), cx.profiles).ok()?.app()).filter(|_| !name.is_path()));
        let missing =
            || Status::NotFound.because(format!("No open app and no program is called {}.", quoted(name.as_str())));
        let mut app = app.ok_or_else(missing)?;
        // An app that is to be confined is allowed already, once it is launched.
        app.is_confined = true;
        let finding = match cx.standing(&app) {
            Standing::Hidden => {
                return Err(Status::AppNotAllowed.because("That app is hidden, so it cannot be asked for."));
            }
            Standing::Allowed if cx.settings.policy.apps.is_open_to(&app, task) => Finding::look(),
            _ => {
                let warning = KNOWN_APPS.warning(&app.name).map(|it| format!(". {}", it.trim_end_matches('.')));
                Finding::grave(
                    Kind::Access,
                    format!("the agent could then click and type in it{}", warning.unwrap_or_default()),
                )
            }
        };
        let is_new = finding.kind.is_some();
        let facts = Facts { wanted_app: name.as_str().into(), ..Facts::of(finding) };
        let mut step = Step::new("let the agent drive", format!("{}, for this task", quoted(name.as_str())), facts);
        step.binding.unseen.extend([name.as_str().into(), task.into()]);
        step.description.advice = "`deskgate approve --always` allows the app for good.".into();
        Ok(step.with(is_new.then_some(name)))
    }
}
