//! Judges a page's request by its method, its path, its fields and its GraphQL.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;
use url::Url;

use super::request_body::{Field, fields, mutations};
use super::tool_name::{kinds_of, words};
use crate::policy::lexicon::Meaning;
use crate::policy::{Finding, Kind, Lexicon, built_in, wildcard};
use crate::text::{clip, quoted};

/// A name of more words is a title that somebody gave a thing.
const MOST_WORDS: usize = 4;
/// Fields on a card.
const MOST_SHOWN: usize = 10;

/// The contents of `policies/requests.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownNames {
    overrides: Vec<String>,
    verbs: Vec<String>,
    top_verbs: Vec<String>,
    buttons: Vec<String>,
    subjects: Vec<String>,
    gone: Vec<String>,
    tokens: Vec<String>,
    places: BTreeMap<Kind, Vec<String>>,
    fields: BTreeMap<Kind, Vec<String>>,
    harmless: Vec<String>,
    trials: Vec<String>,
    logins: Vec<String>,
    reports: Vec<String>,
}

static KNOWN: LazyLock<KnownNames> = LazyLock::new(|| built_in(include_str!("../../../policies/requests.yaml")));

/// What a browser is about to send.
#[derive(Clone, Debug, Default)]
pub struct WebRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Without its files.
    pub body: Option<String>,
    /// Its answer would be shown in a tab.
    pub is_page: bool,
}

impl WebRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The fields of its body that say what it does, and to what. No password or text is among them.
    pub fn subject(&self) -> String {
        let tells = |field: &&Field| is(&KNOWN.verbs, &field.name) || is(&KNOWN.subjects, &field.name);
        let fields = fields(None, self.body.as_deref().unwrap_or_default());
        let mut told = fields.iter().filter(tells).map(|field| clip(&format!("{}={}", field.name, field.value), 80));
        let first = told.by_ref().take(MOST_SHOWN).join(" ");
        match told.count() {
            0 => first,
            more => format!("{first} and at least {more} more"),
        }
    }

    /// By its method.
    pub fn changes(&self) -> bool {
        !["GET", "HEAD", "OPTIONS"].contains(&self.method.as_str())
    }
}

/// One finding for each consequence, which names the part of the request that tells it.
pub fn judge_request(lexicon: &Lexicon, request: &WebRequest) -> Vec<Finding> {
    let url = Url::parse(&request.url).ok().filter(|_| request.method != "OPTIONS");
    let signs = url.map(|url| Reading { lexicon }.signs(request, &url)).unwrap_or_default();
    let finding = |(kind, sign): (Kind, String)| Finding::of(kind, &format!("by {sign}, the request"));
    signs.into_iter().unique_by(|(kind, _)| *kind).map(finding).collect()
}

struct Reading<'a> {
    lexicon: &'a Lexicon,
}

impl Reading<'_> {
    fn signs(&self, request: &WebRequest, url: &Url) -> Vec<(Kind, String)> {
        let fields = telling(fields(Some(url), request.body.as_deref().unwrap_or_default()));
        let named = fields.iter().map(|field| (&field.name, &field.value));
        let mut overrides = named.chain(request.headers.iter().map(|(name, value)| (name, value)));
        let says_delete =
            |(name, value): &(&String, &String)| value.eq_ignore_ascii_case("delete") && is(&KNOWN.overrides, name);
        if request.method.eq_ignore_ascii_case("delete") {
            return vec![(Kind::Delete, "its method".into())];
        } else if let Some((name, value)) = overrides.find(says_delete) {
            return vec![(Kind::Delete, quoted(&format!("{name}={value}")))];
        }

        let path = percent_decoded(url.path());
        let is_id = |part: &&str| part.chars().filter(char::is_ascii_digit).count() * 5 > part.len();
        let names =
            path.split(['/', ':']).filter(|part| !part.is_empty() && !is_id(part)).map(without_ending).collect_vec();
        let last = names.last().copied().unwrap_or_default();
        // A GET mostly shows a form or an article. With a thing's number it may delete, and with a token do anything.
        let changes = request.changes() || fields.iter().any(|field| is(&KNOWN.tokens, &field.name));
        let has_id = path.split('/').chain(fields.iter().map(|field| field.value.as_str())).any(|part| is_id(&part));
        // A form that asks "Are you sure?" sends its verb with either answer.
        let is_cancelled = fields.iter().any(|it| it.name == "cancel" && self.lexicon.declines(&it.value));
        if !(changes || has_id) || is_cancelled {
            return Vec::new();
        }

        // In `/delete/my-page` the verb is not the last.
        let earlier = names.iter().rev().skip(1).take(2).filter(|name| words(name).len() == 1 && self.deletes(name));
        let in_path =
            earlier.chain([&last]).flat_map(|name| self.kinds(name).into_iter().map(move |kind| (kind, *name)));
        // What a mere GET names may be a folder, an article or an icon.
        let is_command =
            |name: &str| !name.eq_ignore_ascii_case("trash") && !name.contains('.') && words(name).len() <= 2;
        let in_path = in_path.filter(|(_, name)| request.changes() || is_command(name));
        let mut signs = in_path.map(|(kind, name)| (kind, format!("{} in its path", quoted(name)))).collect_vec();
        if !is(&KNOWN.reports, path.rsplit('/').find(|part| !part.is_empty()).map_or("", without_ending)) {
            // In a mere GET, these filter a list.
            let filters = |it: &&Field| is(&KNOWN.gone, &it.name) || is(&KNOWN.top_verbs, &it.name);
            signs.extend(fields.iter().filter(|it| changes || !filters(it)).flat_map(|field| self.in_field(field)));
        }
        for name in fields.iter().filter(|field| field.name == "query").flat_map(|field| mutations(&field.value)) {
            let kinds = self.named(&name).into_iter().chain(placed(&name).filter(|_| self.named(&name).is_empty()));
            signs.extend(kinds.map(|kind| (kind, format!("the mutation {}", quoted(&name)))));
        }
        let is_login = names.iter().rev().take(2).any(|name| is(&KNOWN.logins, name));
        if signs.is_empty() && request.changes() && !is_login {
            signs.extend(placed(last).map(|kind| (kind, format!("{} in its path", quoted(last)))));
        }
        // What is transferred without an amount is a thing, to another owner.
        if !fields.iter().any(|field| bare(&field.name).contains("amount")) {
            let transfers = signs.iter_mut().filter(|(_, sign)| sign.ends_with("=transfer\""));
            transfers.for_each(|(kind, _)| *kind = Kind::Access);
        }
        signs.retain(|(kind, _)| changes || *kind == Kind::Delete);
        signs
    }

    fn in_field(&self, Field { name, value, depth }: &Field) -> Vec<(Kind, String)> {
        let is_verb = (*depth <= 3 && is(&KNOWN.verbs, name)) || (*depth == 1 && is(&KNOWN.top_verbs, name));
        let is_set = !["0", "false", "off", "no", "null"].contains(&value.to_lowercase().as_str());
        // Frameworks put their own words before a button's: `ctl00$btnDelete`, `form-0-DELETE`.
        let all = words(name.rsplit(char::is_numeric).find(|part| part.contains(char::is_alphabetic)).unwrap_or(name));
        let own = all.rsplit(|word| is(&KNOWN.buttons, word)).next().unwrap_or_default();
        let is_button = *depth <= 2
            && own.len() <= if value.is_empty() { 1 } else { 2 }
            && own.first().is_some_and(|verb| self.deletes(verb) && self.deletes(&own.join(" ")));
        let pair = format!("{}={}", bare(name), bare(&clip(value, 40)));
        let fits = |pattern: &String| value.is_empty() == pattern.ends_with('=') && wildcard(pattern, &pair);
        let is_given = |(_, patterns): &(&Kind, &Vec<String>)| patterns.iter().any(fits);
        if is_verb {
            // It may be a route: `post/delete`.
            let value = value.rsplit('/').next().unwrap_or_default();
            let kinds = self.kinds(value).into_iter().chain(is(&KNOWN.gone, value).then_some(Kind::Delete));
            let is_place = is(&KNOWN.verbs, name) && words(value).len() == 1 && self.kinds(value).is_empty();
            let kinds = kinds.chain(placed(value).filter(|_| is_place));
            kinds.map(|kind| (kind, quoted(&format!("{name}={value}")))).collect()
        } else if is_set && (is_button || (*depth <= 2 && !value.is_empty() && is(&KNOWN.gone, name))) {
            vec![(Kind::Delete, format!("its field {}", quoted(name)))]
        } else {
            // The value may be a password or a card's number.
            KNOWN
                .fields
                .iter()
                .filter(is_given)
                .map(|(kind, _)| (*kind, format!("its field {}", quoted(name))))
                .collect()
        }
    }

    fn deletes(&self, name: &str) -> bool {
        !is(&KNOWN.gone, name) && self.kinds(name).contains(&Kind::Delete)
    }

    /// For a name that may as well be a title or a sentence.
    fn kinds(&self, name: &str) -> Vec<Kind> {
        if name.len() > 60 || words(name).len() > MOST_WORDS { Vec::new() } else { self.named(name) }
    }

    /// Programs speak English, as tools do. The lexicon knows the other languages, and what buttons say.
    fn named(&self, name: &str) -> Vec<Kind> {
        let (words, mut kinds) = (words(name), kinds_of(name, None));
        let is_harmless = words.first().is_some_and(|word| is(&KNOWN.harmless, word)) || is(&KNOWN.gone, name);
        if words.last().is_some_and(|word| is(&KNOWN.trials, word)) {
            kinds.clear();
        } else if kinds.is_empty()
            && !is_harmless
            && let Meaning::Does(more) = self.lexicon.label(&words.join(" "), Some("en"))
        {
            kinds = more;
        }
        kinds.retain(|kind| matches!(kind, Kind::Delete | Kind::Format | Kind::Pay | Kind::Access));
        // Removing a member is one consequence.
        if kinds.contains(&Kind::Delete) { vec![Kind::Delete] } else { kinds }
    }
}

/// Without the name of a GraphQL query, and the characters that an editor has taken out of a text.
fn telling(mut fields: Vec<Field>) -> Vec<Field> {
    let only_asks =
        fields.iter().any(|it| it.name == "query") && !fields.iter().any(|it| it.value.contains("mutation"));
    let is_edit = fields.iter().any(|it| it.name == "retain" || it.name == "insert");
    fields.retain(|it| !(only_asks && it.name == "operationName" || is_edit && it.name == "delete"));
    fields
}

fn placed(name: &str) -> Option<Kind> {
    let last = words(name).pop().unwrap_or_default();
    KNOWN.places.iter().find(|(_, places)| is(places, name) || is(places, &last)).map(|(kind, _)| *kind)
}

fn is(patterns: &[String], name: &str) -> bool {
    let name = bare(&clip(name, 60));
    patterns.iter().any(|pattern| wildcard(pattern, &name))
}

fn bare(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

fn without_ending(part: &str) -> &str {
    let is_format = |ending: &str| "json xml html htm php asp aspx jsp do cgi action".split(' ').contains(&ending);
    part.rsplit_once('.').filter(|(_, ending)| is_format(ending)).map_or(part, |(name, _)| name)
}

fn percent_decoded(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_has_its_kind() {
        let (lexicon, mut wrong) = (Lexicon::new(Default::default()), Vec::new());
        for line in include_str!("../../../tests/fixtures/requests.txt").lines().filter(|it| !it.starts_with('#')) {
            let mut parts = line.splitn(4, ' ').map(str::to_owned);
            let (expected, method, path) = parts.next_tuple().unwrap();
            let body = parts.next().map(|body| body.replace("\\r\\n", "\r\n"));
            let request = WebRequest { method, url: format!("https://a.example{path}"), body, ..WebRequest::default() };
            let kinds = judge_request(&lexicon, &request).iter().filter_map(|finding| finding.kind).join(",");
            wrong.extend((kinds != expected.replace("none", "")).then(|| format!("{kinds:?} for {line}")));
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn a_card_says_how_many_fields_it_leaves_out() {
        let body = serde_json::json!({"ids": Vec::from_iter(0..500)}).to_string();
        assert!(
            WebRequest { body: Some(body), ..WebRequest::default() }.subject().ends_with("ids=9 and at least 490 more")
        );
    }
}
