//! Takes out of material what should not leave the computer: credentials, private addresses, ports and absolute paths.
//!
//! It is stricter than what guards the record, since nothing here has to stay fit to be run.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::policy::is_public;
use crate::secrets::{self, REMOVED};

const NAMES: &str = r"pass(?:word|wd|phrase|wort)|\bpass\b|\bpwd\b|\bpin\b|secret|token|credentials?|(?:api|access|private|secret|server|session)[ _-]?key|_key|密码|口令|密钥|令牌";
/// What may stand before an absolute path. After a letter, a slash is part of a URL, a date or an "and/or".
const BEFORE_PATH: &str = r#"(?:^|[\s"'`=(\[{>,;|:]|[^\x00-\x7f\pL]|\p{Han}|file://)"#;
const NAME_PART: &str = r#"[^\s"'`<>|,;:()\[\]{}/\\，。；、）]"#;

/// In the order in which they are applied. The first group that matches is what goes.
static SHAPES: LazyLock<Option<Vec<(&str, Regex)>>> = LazyLock::new(|| {
    let shapes = [
        ("credential", r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z))".to_owned()),
        ("credential", r"(?im)\b(?:authorization|cookie)[\x22']? *: *[\x22']?([^\x22'\r\n]+)".to_owned()),
        ("credential", r"://([^\s/@:]*:[^\s/]+)@".to_owned()),
        ("credential", format!(r#"(?i)(?:{NAMES})["']?[ \t]*(?:[=:：]|是|为)[ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'，。]+))"#)),
        ("credential", format!(r#"(?i)(?:{NAMES})(?: +(?:is|was|to))? +["'`]?([^\s"'`]*[0-9!@#$%^&*][^\s"'`]{{2,}}|[^\s"'`]{{3,}}[0-9!@#$%^&*][^\s"'`]*)"#)),
        ("credential", r"(?:\b(?:mysql|mysqldump|mariadb)\b[^\n]* -p|\bsshpass +-p *|\b(?:curl|wget)\b[^\n]* (?:-u|--user) +)(\S+)".to_owned()),
        ("path", r#"["'`]((?:~?/|[A-Za-z]:[\\/]|\\\\)[^\s"'`/][^"'`\n]*)["'`]"#.to_owned()),
        ("path", format!(r"(?:^|[^A-Za-z0-9_/.-])([A-Za-z]:[\\/]+(?:{NAME_PART}+(?: {NAME_PART}+){{0,2}}\\+)*(?:{NAME_PART}+/*)*|\\\\{NAME_PART}+(?:\\+{NAME_PART}+)+)")),
        ("path", format!(r"(?m){BEFORE_PATH}((?:~|\$HOME)?(?:/{NAME_PART}+)+/?)")),
        ("address", r"((?:[0-9]{1,3}\.){3}[0-9]{1,3})".to_owned()),
        ("address", r"(?i)(?:^|[^\w:])([0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7})".to_owned()),
        ("address", r"(?i)([a-z0-9][a-z0-9.-]*\.(?:local|localdomain|internal|intranet|lan|corp|home\.arpa|ts\.net))(?:$|[^a-z0-9.-]|\.(?:\s|$))".to_owned()),
        ("port", r"(?i)(?:localhost|\]|(?:://|@)[a-z0-9._-]+|[0-9]\.[0-9]{1,3}|\.(?:com|org|net|io|dev|cn|de)|[\s*]|::):([0-9]{2,5})(?-u:\b)".to_owned()),
        ("port", r#"(?i)(?:(?:(?-u:\b)|_)ports?["']?|端口号?|\blisten|\bexpose|\s-p)[ \t=:：]*["']?([0-9]{2,5}(?::[0-9]{2,5})?)(?-u:\b)"#.to_owned()),
    ];
    shapes.into_iter().map(|(kind, shape)| Some((kind, Regex::new(&shape).ok()?))).collect()
});

#[derive(Clone)]
pub struct Scrubbed {
    pub text: String,
    /// How many different things of each kind were taken out.
    pub removed: BTreeMap<&'static str, usize>,
}

/// The same thing gets the same number each time, so that the story still holds together.
pub fn scrub(text: &str) -> Scrubbed {
    let Some(shapes) = SHAPES.as_ref() else { return Scrubbed { text: REMOVED.into(), removed: BTreeMap::new() } };
    let (mut text, mut seen) = (text.to_owned(), BTreeMap::<&str, HashMap<String, usize>>::new());
    for (kind, shape) in shapes {
        let without = |found: &Captures| {
            let whole = found.get_match();
            let Some(part) = found.iter().skip(1).flatten().next() else { return whole.as_str().to_owned() };
            let thing = if *kind == "path" { part.as_str().trim_end_matches(['.', '!', '?']) } else { part.as_str() };
            let names_placeholder = whole.as_str().starts_with("credential ")
                && text.get(..whole.start()).is_some_and(|before| before.ends_with('['));
            if names_placeholder || is_placeholder(thing) || is_harmless(kind, thing) {
                return whole.as_str().to_owned();
            }
            let known = seen.entry(kind).or_default();
            let next = known.len() + 1;
            let (start, number) = (part.start() - whole.start(), *known.entry(thing.to_owned()).or_insert(next));
            let mut replaced = whole.as_str().to_owned();
            replaced.replace_range(start..start + thing.len(), &format!("[{kind} {number}]"));
            replaced
        };
        text = shape.replace_all(&text, without).into_owned();
    }
    let (rest, mut removed) =
        (secrets::scrub(&text), BTreeMap::from_iter(seen.into_iter().map(|(kind, all)| (kind, all.len()))));
    let more = rest.matches(REMOVED).count().saturating_sub(text.matches(REMOVED).count());
    if more > 0 {
        *removed.entry("credential").or_default() += more;
    }
    Scrubbed { text: rest, removed }
}

fn is_placeholder(thing: &str) -> bool {
    thing.starts_with("[credential") || thing.starts_with(REMOVED)
}

fn is_harmless(kind: &str, thing: &str) -> bool {
    let is_numeric = thing.contains(':') || thing.chars().all(|c| c.is_ascii_digit() || c == '.');
    match kind {
        "address" if is_numeric => thing == "::" || thing.parse::<IpAddr>().ok().is_none_or(is_public),
        "path" => ["/dev/null", "/"].contains(&thing),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_private_goes() {
        for (given, left) in [
            (
                "ssh 10.0.0.7:2222, then 10.0.0.7 and 192.168.1.1.",
                "ssh [address 1]:[port 1], then [address 1] and [address 2].",
            ),
            ("http://[fe80::1]:8080/a and nas.local.", "http://[[address 1]]:[port 1]/a and [address 2]."),
            (
                "on port 5432, PORT=80, localhost:5432, 端口8642",
                "on port [port 1], PORT=[port 2], localhost:[port 1], 端口[port 3]",
            ),
            ("docker run -p 8080:80 -v /srv/a:/data x", "docker run -p [port 1] -v [path 1]:[path 2] x"),
            ("See /home/ann/a.log. Or ~/b, \"/My Files/c d\"", "See [path 2]. Or [path 3], \"[path 1]\""),
            (r"in C:\Users\Ann Lee\a.txt and \\nas\share\b", "in [path 1] and [path 2]"),
            ("日志在/var/log/a，密码：hunter", "日志在[path 1]，密码：[credential 1]"),
            ("password: swordfish, the password is hunter2", "password: [credential 1] the password is [credential 2]"),
            ("postgres://ann:p@ss@db:5432/x", "postgres://[credential 1]@db:[port 1]/x"),
            ("mysql -u root -pS3cret db", "mysql -u root -p[credential 1] db"),
            ("use ghp_0123456789abcdefghij now", "use [removed] now"),
            ("Cookie: a=b; c=d\nnext", "Cookie: [credential 1]\nnext"),
        ] {
            assert_eq!(scrub(given).text, left);
        }
    }

    #[test]
    fn the_rest_stays() {
        let plain = "At 12:30:05 on 2026/01/02, read and/or write src/main.rs:42 (std::io) from https://example.org/a/b, \
            8.8.8.8 or v1.2.3; 3 / 4 </b> the token expired, > /dev/null";
        let scrubbed = scrub(plain);
        assert_eq!((scrubbed.text.as_str(), scrubbed.removed.len()), (plain, 0));
    }
}
