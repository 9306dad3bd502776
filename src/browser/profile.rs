//! A guarded browser's profile: whether it can be used, and the preferences that close what no request shows.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Start;
use crate::outcome::{Result, Status, object};
use crate::text::quoted_path;

/// Each is put in as a whole while Chromium is guarded, and taken out when it is not.
fn chromium_preferences() -> Value {
    let shown = "http://* https://* file://* blob:* about:blank chrome://newtab chrome://print chrome://top-chrome \
                 chrome-untrusted://* chrome-extension://*";
    // The first leaves the browser's own pages out.
    let closed = "* chrome://* edge://* brave://* devtools://* javascript:* view-source:*";
    let [shown, closed] = [shown, closed].map(|list| Vec::from_iter(list.split(' ')));
    json!({
        "policy": {"url_blocklist": closed, "url_allowlist": shown},
        "newtab_page_location_override": "about:blank",
        // These would reach a host before it is asked about, or with what is being typed.
        "net": {"network_prediction_options": 2},
        "search": {"suggest_enabled": false},
        "alternate_error_pages": {"enabled": false},
        "credentials_enable_service": false,
    })
}

/// Where downloads lie until they are whole.
pub(super) fn downloads(profile: &Path) -> PathBuf {
    profile.join("deskgate-downloads")
}

pub(super) fn check(start: &Start) -> Result<()> {
    let real = start.app.path.as_deref().unwrap_or(start.program);
    let is_small = std::fs::metadata(real).is_ok_and(|it| it.len() < 16_000);
    let script = is_small.then(|| std::fs::read_to_string(real).ok()).flatten().unwrap_or_default();
    let is_in = |name: &str| [real, start.program].iter().any(|path| path.iter().any(|part| part == name));
    if is_in("snap") || is_in("flatpak") || ["/snap/bin/", "flatpak run"].iter().any(|it| script.contains(it)) {
        return Err(Status::Unavailable.because(
            "It is a snap or a Flatpak, which can use neither deskgate's profile nor its connection. Install it from a package.",
        ));
    }
    if let Some(pid) = holder(&start.profile) {
        let what = format!("It is already running on the profile {}, as process {pid}.", quoted_path(&start.profile));
        return Err(Status::Unavailable.because(what).followed_by("Close it, and launch it again."));
    }
    // What is left there was never whole.
    let _ = std::fs::remove_dir_all(downloads(&start.profile));
    Ok(std::fs::create_dir_all(downloads(&start.profile))?)
}

/// Both engines lock a profile with a link, whose target ends in their process id.
fn holder(profile: &Path) -> Option<u32> {
    let target = ["SingletonLock", "lock"].iter().find_map(|name| std::fs::read_link(profile.join(name)).ok())?;
    let pid = target.to_str()?.rsplit(['-', '+']).next()?.parse().ok()?;
    super::can_guard(&crate::process::identify(pid)).then_some(pid)
}

pub(super) fn guard_chromium(profile: &Path) -> Result<()> {
    let mut all = read(profile);
    all.extend(object(chromium_preferences()));
    std::fs::create_dir_all(profile.join("Default"))?;
    Ok(std::fs::write(profile.join("Default/Preferences"), Value::Object(all).to_string())?)
}

/// Makes a Chromium's profile what it would be if it had never been guarded.
pub fn unguard(profile: &Path) -> Result<()> {
    let (mut all, ours) = (read(profile), object(chromium_preferences()));
    if all.get("policy").and_then(|policy| policy.get("url_blocklist")).is_some() && holder(profile).is_none() {
        all.retain(|name, _| !ours.contains_key(name));
        std::fs::write(profile.join("Default/Preferences"), Value::Object(all).to_string())?;
    }
    Ok(())
}

/// Chromium too starts afresh from a file that it cannot read.
fn read(profile: &Path) -> crate::outcome::Object {
    let bytes = std::fs::read(profile.join("Default/Preferences")).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Firefox has this profile only when it is guarded, so nothing has to be taken out again.
pub(super) fn guard_firefox(profile: &Path) -> Result<()> {
    let preferences = json!({
        // Those that it recommends for tests switch protections off.
        "remote.prefs.recommended": false,
        "devtools.policy.disabled": true,
        "network.protocol-handler.external-default": false,
        "network.protocol-handler.external.mailto": false,
        "network.dns.disablePrefetch": true,
        "network.prefetch-next": false,
        "network.predictor.enabled": false,
        "network.http.speculative-parallel-limit": 0,
        "browser.urlbar.speculativeConnect.enabled": false,
        "browser.places.speculativeConnect.enabled": false,
        "browser.search.suggest.enabled": false,
        "signon.rememberSignons": false,
        "browser.download.folderList": 2,
        "browser.download.dir": downloads(profile).to_string_lossy(),
        "browser.download.useDownloadDir": true,
        "browser.download.alwaysOpenPanel": false,
        "browser.newtabpage.enabled": false,
        "browser.startup.page": 0,
        "browser.startup.homepage_override.mstone": "ignore",
        "browser.sessionstore.resume_from_crash": false,
        "browser.shell.checkDefaultBrowser": false,
        "browser.aboutwelcome.enabled": false,
        "browser.preonboarding.enabled": false,
        "datareporting.policy.dataSubmissionEnabled": false,
        "toolkit.startup.max_resumed_crashes": -1,
    });
    let lines = object(preferences).into_iter().map(|(name, value)| format!("user_pref(\"{name}\", {value});\n"));
    Ok(std::fs::write(profile.join("user.js"), lines.collect::<String>())?)
}
