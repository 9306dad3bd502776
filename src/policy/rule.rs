//! Rules: what they match, and what they may lower.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    About, App, AppName, Chord, Facts, Finding, Host, HostPattern, Kind, Level, Lowering, PathPattern, Prefix, Verdict,
    shell,
};
use crate::text::quoted;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(rename = "match")]
    pub when: Match,
    pub then: Verdict,
    /// Shown with the verdict.
    pub because: Option<String>,
    /// What its first key has to match.
    #[serde(default)]
    examples: Vec<String>,
    /// What it must not match.
    #[serde(default)]
    counterexamples: Vec<String>,
}

/// Every key that is given must match. `tool`, `label`, `title`, `method` and `url` ignore case and take `*` for any text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Match {
    /// The whole text of a shell command, letter for letter.
    script: Option<String>,
    /// The very folder that it starts in.
    cwd: Option<String>,
    command: Option<Prefix>,
    pub path: Option<PathPattern>,
    host: Option<HostPattern>,
    /// The whole URL of a guarded browser's request, or of the page that gets input.
    url: Option<String>,
    /// Of such a request.
    method: Option<String>,
    label: Option<String>,
    title: Option<String>,
    keys: Option<Chord>,
    pub tool: Option<String>,
    pub app: Option<AppName>,
    kind: Option<Kind>,
}

impl Rule {
    pub fn applies(&self, facts: &Facts, finding: &Finding) -> bool {
        let when = &self.when;
        let via = finding.about.via.clone().map(|tool| Facts { tool, ..Facts::default() });
        let facts = via.as_ref().unwrap_or(facts);
        // A drag reaches two apps: either is enough to tighten, and it takes both to loosen.
        let app = |name: &AppName| match self.lowers() {
            true => !facts.reaches.is_empty() && facts.reaches.iter().all(|app| name.is(app)),
            false => facts.reaches.iter().any(|app| name.is(app)),
        };
        when.kind.is_none_or(|kind| finding.kind == Some(kind))
            && when.app.as_ref().is_none_or(app)
            && when.keys.is_none_or(|keys| facts.keys == Some(keys))
            && self.is_about(&finding.about)
            && when.script.as_ref().is_none_or(|script| facts.script.as_ref() == Some(script))
            && when.cwd.as_ref().is_none_or(|cwd| facts.cwd() == Some(&crate::links::expand(cwd)))
            && facts.tools().take(if self.lowers() { 1 } else { 2 }).any(|tool| text(&when.tool, tool))
            && text(&when.label, &facts.label)
            && text(&when.title, &facts.title)
            && (!self.lowers() || self.may_lower(finding))
    }

    /// Whether it could make this path ask or be refused.
    pub fn guards(&self, path: &Path) -> bool {
        !self.lowers() && self.when.path.as_ref().is_some_and(|pattern| pattern.holds(path))
    }

    pub(super) fn names_tool(&self, tool: &str) -> bool {
        self.when.tool.as_ref().is_some_and(|name| name.contains(char::is_alphanumeric)) && text(&self.when.tool, tool)
    }

    /// Why the rule does less than it seems to, if it does.
    pub fn warning(&self) -> Option<&'static str> {
        let when = &self.when;
        let on_screen = when.app.is_some() || when.label.is_some() || when.title.is_some() || when.keys.is_some();
        let family =
            [on_screen, when.command.is_some(), when.path.is_some(), when.host.is_some() || when.method.is_some()];
        if family.into_iter().filter(|named| *named).count() > 1 {
            return Some("it never matches, since a finding is about only one of an app, a command, a path and a host");
        }
        let meant_for_l3 = when.kind.is_none_or(|kind| kind.level() == Level::L3);
        (self.lowers() && self.is_blanket() && meant_for_l3)
            .then_some("it names no app, path, host, command or tool, so it lowers nothing at L3")
    }

    /// The first example that does not hold, and a sentence on it. `place` turns an example into a path.
    pub fn failing_example(&self, place: &dyn Fn(&str) -> PathBuf) -> Option<(&str, String)> {
        let missed = self.examples.iter().find(|example| !self.covers(example, place));
        let missed = missed.map(|example| (example, "does not cover its example"));
        let caught = || self.counterexamples.iter().find(|example| self.covers(example, place));
        let (example, what) = missed.or_else(|| Some((caught()?, "covers its counterexample")))?;
        Some((example, format!("the rule {what} {}", quoted(example))))
    }

    /// Whether `example` is something that the rule's first key matches.
    fn covers(&self, example: &str, place: &dyn Fn(&str) -> PathBuf) -> bool {
        match &self.when {
            Match { script: Some(script), .. } => script == example,
            Match { command: Some(prefix), .. } => {
                let script = shell::judge(example);
                let names = |finding: &Finding| {
                    finding.about.command.as_ref().is_some_and(|it| prefix.matches(it, self.lowers()))
                };
                match self.lowers() {
                    true => script.findings.iter().all(names) && !script.paths.iter().any(shell::Mention::writes),
                    false => script.findings.iter().any(names),
                }
            }
            Match { path: Some(pattern), .. } => pattern.holds(&place(example)),
            Match { host: Some(pattern), .. } => {
                let url = if example.contains("://") { example.to_owned() } else { format!("https://{example}") };
                url.parse().ok().and_then(|url| Host::of(&url)).is_some_and(|host| pattern.matches(&host))
            }
            Match { url: pattern @ Some(_), .. }
            | Match { method: pattern @ Some(_), .. }
            | Match { label: pattern @ Some(_), .. }
            | Match { title: pattern @ Some(_), .. } => text(pattern, example),
            Match { keys: Some(keys), .. } => example.parse().is_ok_and(|chord: Chord| chord == *keys),
            Match { tool: pattern @ Some(_), .. } => text(pattern, example),
            Match { app: Some(app), .. } => app.is(&App::at(example)),
            Match { kind, .. } => kind.is_none_or(|kind| kind.to_string() == example),
        }
    }

    fn is_about(&self, about: &About) -> bool {
        let Match { command, path, host, method, url, .. } = &self.when;
        command.as_ref().is_none_or(|prefix| about.command.as_ref().is_some_and(|it| prefix.matches(it, self.lowers())))
            && path.as_ref().is_none_or(|pattern| about.path.as_ref().is_some_and(|it| pattern.holds(it)))
            && host.as_ref().is_none_or(|pattern| about.host.as_ref().is_some_and(|it| pattern.matches(it)))
            && text(method, about.method.as_deref().unwrap_or_default())
            && text(url, about.url.as_deref().unwrap_or_default())
            && (!self.lowers() || url.as_deref().zip(about.url.as_deref()).is_none_or(is_same_site))
    }

    /// Whether it makes input to some page ask, or refuses it.
    pub fn guards_pages(&self) -> bool {
        !self.lowers() && self.when.url.is_some() && self.when.method.is_none()
    }

    fn may_lower(&self, finding: &Finding) -> bool {
        let names_kind = self.when.kind.is_some();
        let names_file =
            self.when.path.as_ref().zip(finding.about.path.as_ref()).is_some_and(|(pattern, path)| pattern.names(path));
        // A rule for `git` is not one for `git reset --hard`.
        let command = self.when.command.as_ref().zip(finding.about.command.as_ref());
        let names_form = command.is_none_or(|(prefix, it)| prefix.reaches(it));
        // One that lets a host be fetched from does not let a page delete there.
        let is_grave_request = finding.about.method.is_some() && finding.kind.is_some_and(|kind| kind != Kind::Send);
        let names_form = names_form && (!is_grave_request || self.when.method.is_some() || self.when.url.is_some());
        let too_broad =
            self.is_blanket() && (finding.level == Level::L3 || (finding.kind == Some(Kind::Unknown) && !names_kind));
        !too_broad
            && match finding.lowering {
                Lowering::Usual => names_kind || names_form,
                Lowering::ByName => names_kind || names_file,
                Lowering::Never => false,
            }
    }

    fn lowers(&self) -> bool {
        self.then < Verdict::Ask
    }

    pub fn is_blanket(&self) -> bool {
        let (when, names) = (&self.when, |text: &str| text.contains(char::is_alphanumeric));
        when.app.is_none()
            && when.command.is_none()
            && when.script.is_none()
            && !when.tool.as_deref().is_some_and(names)
            && !when.url.as_deref().is_some_and(names)
            && !when.path.as_ref().is_some_and(|path| names(path.as_str()))
            && when.host.as_ref().is_none_or(HostPattern::is_any)
    }
}

fn text(pattern: &Option<String>, fact: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| !fact.is_empty() && wildcard(&pattern.to_lowercase(), &fact.to_lowercase()))
}

/// A `*` in the site of a pattern stands for no part of a path or a query.
fn is_same_site((pattern, url): (&str, &str)) -> bool {
    let parts =
        |url: &str| Some(url.split_once("://")?.1.split_once('/')?).map(|it| [it.0, it.1].map(str::to_lowercase));
    let fits =
        |[site, path]: [String; 2]| parts(url).is_some_and(|own| wildcard(&site, &own[0]) && wildcard(&path, &own[1]));
    parts(pattern).is_none_or(fits)
}

/// Whether `text` is `pattern`, in which `*` stands for any text.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::wildcard;

    #[test]
    fn stars_stand_for_any_text() {
        for (pattern, text, matches) in [
            ("delete", "delete", true),
            ("delete", "delete all", false),
            ("delete*", "delete all", true),
            ("*a*b*", "xaxbx", true),
            ("*b*a*", "xaxbx", false),
            ("ab*ba", "aba", false),
        ] {
            assert_eq!(wildcard(pattern, text), matches, "{pattern} {text}");
        }
    }
}
