//! `deskgate policy check` and `accept`.

use itertools::Itertools;

use super::{ConfigOptions, Outcome, confirm, difference, say, store};
use crate::config::Home;
use crate::policy::{AppName, Others};
use crate::router;
use crate::store::Change;

pub fn check(options: ConfigOptions) -> Outcome {
    let source = options.source(&Home::find()?, Vec::new())?;
    let loaded = router::load(&store()?, &source)?;
    let (settings, apps) = (&loaded.settings, &loaded.settings.policy.apps);
    if let Some(unset) = settings.unset_variables().next() {
        return Err(unset.into());
    }
    let names = |names: &[AppName]| names.iter().map(AppName::as_str).join(", ");
    let state = if source.file.exists() { "ok" } else { "not there, so the defaults apply" };
    say(format!("{}: {state}", source.file.display()))?;
    say(format!("  profile  {}", settings.profile))?;
    say(format!("  allowed  {}", if apps.allow.is_empty() { "no app".into() } else { names(&apps.allow) }))?;
    let rest = if apps.others == Others::Hide { "every app that is not allowed" } else { "password managers" };
    say(format!("  hidden   {}", apps.hide.iter().map(AppName::as_str).chain([rest]).join(", ")))?;
    let roots: Vec<_> = settings.policy.files.roots.iter().map(|root| root.to_string_lossy()).collect();
    say(format!("  roots    {}", if roots.is_empty() { "none".into() } else { roots.join(", ") }))?;
    if let Some(sites) = &settings.policy.sites {
        say(format!("  browser  guarded, with the sites {}", serde_json::json!(sites)))?;
    }
    say(format!("  servers  {}", settings.servers.len()))?;
    say(format!("  rules    {}", settings.policy.user_rules.len()))?;
    for warning in &settings.warnings {
        say(format!("Warning: {warning}"))?;
    }
    if !loaded.changes.is_empty() {
        say("It has changed since it was last accepted, and is not in force until you run `deskgate policy accept`.")?;
    }
    Ok(())
}

pub fn accept(options: ConfigOptions) -> Outcome {
    let (store, source) = (store()?, options.source(&Home::find()?, Vec::new())?);
    let changes = router::load(&store, &source)?.into_changes();
    if changes.is_empty() {
        return Ok(say("Nothing has changed.")?);
    }
    let shown = |Change { path, accepted, found }: &Change| {
        let [old, new] = [accepted, found].map(|text| text.as_deref().unwrap_or_default());
        difference(&path.to_string_lossy(), old, new)
    };
    confirm(&changes.iter().map(shown).collect::<String>(), "Put this in force?")?;
    store.accept(&changes)?;
    Ok(say("Accepted. Running servers use it from now on.")?)
}
