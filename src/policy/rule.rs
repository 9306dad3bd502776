//! Rules: what they match, and what they may lower.

use serde::Deserialize;

use super::{AppName, Chord, Facts, Finding, Kind, Level, Verdict};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(rename = "match")]
    pub when: Match,
    pub then: Verdict,
    pub because: Option<String>,
}

/// Every key that is given must match. `tool`, `label` and `title` ignore case and take `*` for any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Match {
    pub app: Option<AppName>,
    kind: Option<Kind>,
    tool: Option<String>,
    label: Option<String>,
    title: Option<String>,
    keys: Option<Chord>,
}

impl Rule {
    pub fn applies(&self, facts: &Facts, finding: &Finding) -> bool {
        let when = &self.when;
        let text = |pattern: &Option<String>, fact: &str| {
            pattern
                .as_ref()
                .is_none_or(|pattern| !fact.is_empty() && glob(&pattern.to_lowercase(), &fact.to_lowercase()))
        };
        // A drag reaches two apps: either is enough to tighten, and it takes both to loosen.
        let app = |name: &AppName| match self.lowers() {
            true => !facts.reaches.is_empty() && facts.reaches.iter().all(|app| name.is(app)),
            false => facts.reaches.iter().any(|app| name.is(app)),
        };
        let too_broad = match finding.kind {
            Some(Kind::Unknown) => self.is_blanket() && when.kind.is_none(),
            _ => self.is_blanket() && finding.level == Level::L3,
        };
        !too_broad
            && when.app.as_ref().is_none_or(app)
            && when.kind.is_none_or(|kind| finding.kind == Some(kind))
            && when.keys.is_none_or(|keys| facts.keys == Some(keys))
            && facts.tools().take(if self.lowers() { 1 } else { 2 }).any(|tool| text(&when.tool, tool))
            && text(&when.label, &facts.label)
            && text(&when.title, &facts.title)
    }

    /// Why the rule does less than it seems to, if it does.
    pub fn warning(&self) -> Option<&'static str> {
        let meant_for_l3 = self.when.kind.is_none_or(|kind| kind.level() == Level::L3);
        (self.is_blanket() && meant_for_l3).then_some("it names no app or tool, so it lowers nothing at L3")
    }

    fn lowers(&self) -> bool {
        self.then < Verdict::Ask
    }

    fn is_blanket(&self) -> bool {
        let names_tool = self.when.tool.as_ref().is_some_and(|tool| tool.contains(char::is_alphanumeric));
        self.lowers() && self.when.app.is_none() && !names_tool
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::glob;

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
            assert_eq!(glob(pattern, text), matches, "{pattern} {text}");
        }
    }
}
