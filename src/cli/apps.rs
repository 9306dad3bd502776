//! `deskgate apps` and `deskgate allow`.

use serde_json::Value;

use super::{ConfigOptions, Outcome, confirm, in_force, say, store};
use crate::config::Home;
use crate::desktop::{Desktop, Seat};
use crate::panel::{Amendment, open_apps};
use crate::policy::{App, AppName, Apps, KNOWN_APPS, Standing};
use crate::process::find_program;
use crate::text::{quoted, suggestion, visible};
use crate::upstream::text;

fn open(apps: &Apps) -> Outcome<Vec<Value>> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    Ok(open_apps(&mut Desktop::new(Seat::host(), Default::default(), runtime.handle().clone()), apps)?)
}

pub fn list(options: ConfigOptions, json: bool) -> Outcome {
    let settings = in_force(&store()?, &options.source(&Home::find()?, Vec::new())?)?;
    let apps = open(&settings.policy.apps)?;
    if json {
        return Ok(say(format!("{:#}", Value::from(apps)))?);
    }
    let width = apps.iter().map(|app| text(app, "app").chars().count()).max().unwrap_or(0);
    for app in &apps {
        let titles: Vec<&str> =
            app.get("titles").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect();
        say(visible(&format!("{:width$}  {:8}  {}", text(app, "app"), text(app, "standing"), titles.join(", "))))?;
    }
    Ok(say(if apps.is_empty() { "No window is open." } else { "Let agents drive one with `deskgate allow APP`." })?)
}

pub fn allow(options: ConfigOptions, app: &AppName) -> Outcome {
    let (store, source) = (store()?, options.source(&Home::find()?, Vec::new())?);
    let whole = app.is_path().then(|| std::path::absolute(crate::links::expand(app.as_str()))).transpose()?;
    let name = whole.map_or_else(|| app.as_str().into(), |path| path.display().to_string());
    let amendment = Amendment::allowing(&store, &source, &name)?;
    if amendment.before == amendment.after {
        return Ok(say(format!("{} is allowed already.", quoted(&name)))?);
    }
    let apps = in_force(&store, &source)?.policy.apps;
    let open = open(&apps).unwrap_or_default();
    let names = || open.iter().map(|app| text(app, "app"));
    let mut notes: Vec<String> = KNOWN_APPS.warning(&name).into_iter().map(str::to_owned).collect();
    if find_program(&name).is_none() && !names().any(|open| app.is(&App::at(open))) {
        notes.push(format!("No open app and no program has this name.{}", suggestion(&name, names())));
    }
    if (Apps { allow: vec![app.clone()], ..apps }).standing(&App::at(&name)) == Standing::Hidden {
        return Err(format!("{} is under apps.hide, which wins; take it out there first", quoted(&name)).into());
    }
    let notes: String = notes.iter().map(|note| format!("Warning: {note}\n")).collect();
    confirm(&(super::amended(&amendment) + &notes), "Let agents drive it?")?;
    amendment.apply(&store)?;
    Ok(say("Allowed, in running servers too.")?)
}
