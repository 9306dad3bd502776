//! What a guard in the browser adds to a step on the screen, and what it makes needless.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use url::Url;

use super::{Context, Step};
use crate::browser::can_guard;
use crate::desktop::Action;
use crate::outcome::Result;
use crate::policy::{Chord, Facts, Finding, Kind, Rule};
use crate::scene::{Window, WindowKind};
use crate::secrets::{concealed, scrub};
use crate::text::clip;
use crate::tools::requests::page;

/// With any other, what is typed into the address bar is a search, or a host and its port.
const SCHEMES: &str = "about blob data javascript mailto tel view-source file";
const LARGEST_UPLOAD: u64 = 100_000_000;
/// What leaves a page that may not be used.
const LEAVING: [&str; 6] = ["ctrl+t", "super+t", "ctrl+w", "super+w", "alt+Left", "super+Left"];

pub fn guards(cx: &Context) -> bool {
    cx.settings.policy.sites.is_some()
}

/// Finishes any step.
pub fn review(cx: &Context, step: &mut Step) -> Result<()> {
    let is_browser = step.binding.window.is_some() && step.facts.reaches.iter().any(can_guard);
    let Some(browser) = (guards(cx) && is_browser).then(|| cx.browsers.of(step.binding.pid)) else { return Ok(()) };
    let Some(browser) = browser else {
        step.facts.browsing.is_unguarded = true;
        return Ok(());
    };
    step.hints.is_guarded = true;
    // What a control does shows in its request, unless that can go through a socket.
    if step.facts.findings.iter().any(|it| it.kind == Some(Kind::Unknown))
        && !browser.has_socket()
        && is_in_page(cx, step)
    {
        step.facts.findings.retain(|finding| finding.kind != Some(Kind::Unknown));
        step.description.advice.clear();
    }
    let url = browser.url(&step.binding.title)?;
    let leaves = LEAVING.iter().any(|keys| keys.parse::<Chord>().ok() == step.facts.keys);
    if !leaves && !matches!(step.action, Action::Activate(_)) && step.facts.browsing.page.is_none() {
        step.facts.browsing.page = url.as_ref().and_then(|url| url.parse().ok());
    }
    if let Some(url) = url {
        if step.description.detail.is_empty() {
            step.description.detail = shown(&url);
        }
        step.facts.findings.iter_mut().for_each(|finding| finding.about.url = Some(url.clone()));
    } else if cx.settings.policy.user_rules.iter().chain(&cx.settings.policy.profile_rules).any(Rule::guards_pages) {
        step.facts.findings.push(Finding::unknown("a rule goes by the page's URL, which cannot be read"));
    }
    Ok(())
}

/// To show a request to its guard, a browser reads some kinds of upload into its memory.
pub fn upload_warning(step: &Step) -> Option<&'static str> {
    let is_large = |file| std::fs::metadata(file).is_ok_and(|it| it.len() > LARGEST_UPLOAD);
    (step.hints.is_guarded && step.facts.files.iter().any(is_large))
        .then_some("A guarded browser may fail to send a file of over 100 MB, or crash. Check that it has arrived.")
}

/// A dialog, such as a file chooser, acts without a request. An app that is merely behind will be readable again.
fn is_in_page(cx: &Context, step: &Step) -> bool {
    let mut desktop = cx.desktop();
    let window = desktop.scene().ok().and_then(|scene| scene.window(step.binding.window?).cloned());
    window.is_some_and(|window| window.kind == WindowKind::Normal && desktop.reader(Some(&window)).is_ok())
}

/// Enter in the address bar. A site is judged by its request, but a file or a script would send none.
pub fn enter(cx: &Context, step: &mut Step, text: &str) {
    let text = text.trim();
    let as_path = || text.starts_with(['/', '~']).then(|| Url::from_file_path(crate::links::expand(text)).ok())?;
    let is_meant = |url: &Url| text.contains("://") || SCHEMES.split(' ').any(|scheme| scheme == url.scheme());
    let url = Url::parse(text).ok().filter(is_meant).or_else(as_path).filter(|url| !url.scheme().starts_with("http"));
    if let Some(Facts { files, browsing, .. }) = url.filter(|_| guards(cx)).map(|url| page(&cx.settings.policy, &url)) {
        let refused = files.into_iter().filter(|file| !cx.settings.policy.files.contains(file));
        step.facts.files.extend(refused);
        step.facts.browsing.page = browsing.page;
    }
}

/// Of a guarded browser's window, for the agent.
pub fn url(cx: &Context, window: &Window) -> Option<String> {
    let browser = cx.browsers.of(window.pid).filter(|_| window.kind == WindowKind::Normal)?;
    browser.url(&window.title).ok()?.map(|url| shown(&url))
}

fn shown(url: &str) -> String {
    clip(&scrub(&concealed(url.into())), 500)
}

/// Waits until no guarded browser has loaded anything for `quiet`. False if `limit` is up first, or a request is held.
pub fn await_quiet(cx: &Context, quiet: Duration, limit: Duration) -> Result<bool> {
    let start = Instant::now();
    while start.elapsed() < quiet.min(limit) || !cx.browsers.all().iter().all(|browser| browser.is_quiet_for(quiet)) {
        if start.elapsed() > limit || cx.browsers.is_holding.load(Ordering::SeqCst) {
            return Ok(false);
        }
        cx.sleep(Duration::from_millis(10))?;
    }
    Ok(true)
}
