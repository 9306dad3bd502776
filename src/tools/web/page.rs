//! Turns the body of a response into text that is worth reading.

use dom_query::Document;
use encoding_rs::Encoding;
use url::Url;

use crate::encoding;
use crate::outcome::{Result, Status};
use crate::text::{clip, quoted};

/// What a person does not see. Text that is hidden from people is also where instructions for agents are planted.
const UNSEEN: &str = "script, style, template, svg, iframe, object, canvas, dialog:not([open]), [hidden], \
    [aria-hidden=true], [style*='display:none'], [style*='display: none'], [style*='visibility:hidden'], \
    [style*='visibility: hidden'], img[src^='data:']";
const FURNITURE: &str = "nav, body > footer, [role=navigation], [role=banner], [role=contentinfo], [role=search]";
/// Parsing takes time in the square of the depth.
const DEEPEST: usize = 2000;

/// The title and the text.
pub fn read(url: &Url, kind: &str, bytes: &[u8]) -> Result<(String, String)> {
    let start = String::from_utf8_lossy(bytes.get(..4096).unwrap_or(bytes)).to_lowercase();
    let essence = kind.split(';').next().unwrap_or_default().trim();
    let is_html = essence.contains("html") || (essence.is_empty() && start.contains("<html"));
    let is_binary =
        start.starts_with("%pdf") || ["audio/", "video/", "font/"].iter().any(|kind| essence.starts_with(kind));
    if !is_html && !essence.starts_with("text/") && (is_binary || start.contains('\0')) {
        return Err(Status::Failed
            .because(format!("The address gives {}, which is neither text nor a picture.", quoted(essence))));
    }
    // A page that could be read to find its `<meta>` is not UTF-16, whatever that says.
    let in_page =
        || start.split("<meta").skip(1).find_map(|tag| charset(tag.split('>').next()?)).map(Encoding::output_encoding);
    let text = match charset(kind).or_else(|| in_page().filter(|_| is_html)) {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => encoding::decode(bytes),
    };
    if is_html { markdown(url, &text) } else { Ok((String::new(), text)) }
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

fn markdown(url: &Url, html: &str) -> Result<(String, String)> {
    if depth(html) > DEEPEST {
        return Err(Status::TooLarge.because(format!("The page is nested more than {DEEPEST} elements deep.")));
    }
    let page = Document::from(html);
    let title = clip(page.select("title").first().text().trim(), 300);
    let base =
        page.select("base[href]").attr("href").and_then(|href| url.join(&href).ok()).unwrap_or_else(|| url.clone());
    page.select(UNSEEN).remove();
    for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
        for element in page.select(selector).iter() {
            match element.attr(attribute).and_then(|given| base.join(&given).ok()) {
                Some(whole) if whole.scheme() != "javascript" => element.set_attr(attribute, whole.as_str()),
                _ => element.remove_attr(attribute),
            }
        }
    }
    simplify(&page);
    let text = |selector: &str| {
        let found = page.select(selector);
        let only = found.nodes().first().filter(|_| found.length() == 1);
        only.map(|node| with_plain_links(node.md(None).trim())).filter(|text| !text.is_empty())
    };
    // A page that is nothing but navigation is about that.
    let whole = text("body").unwrap_or_default();
    page.select(FURNITURE).remove();
    Ok((title, text("main, [role=main]").or_else(|| text("body")).unwrap_or(whole)))
}

/// An agent copies an address as it stands.
fn with_plain_links(markdown: &str) -> String {
    let plain = |part: &str| {
        let (address, rest) = part.split_at(part.find(char::is_whitespace).unwrap_or(part.len()));
        address.replace("&amp;", "&") + rest
    };
    markdown.split("](").map(plain).collect::<Vec<_>>().join("](")
}

/// Rewrites what Markdown has no form for, and would otherwise run together.
fn simplify(page: &Document) {
    for (selector, before, after) in [("sup", "^", ""), ("sub", "_", ""), ("pre div, pre p", "", "\n")] {
        for element in page.select(selector).iter() {
            element.prepend_html(before);
            element.append_html(after);
        }
    }
    // A table that holds another is a layout, and its cells are best left as blocks.
    let cells = page.select("table:not(:has(table)) :is(td, th)");
    for block in cells.select("p, div, ul, ol, li, br").iter() {
        block.rename("span");
        block.append_html(" ");
    }
    for cell in cells.nodes() {
        for _ in 1..cell.attr("colspan").and_then(|span| span.parse::<usize>().ok()).unwrap_or(1).min(50) {
            cell.insert_after(&page.tree.new_element(&cell.node_name().unwrap_or_default()));
        }
    }
}

/// About how deep the elements are nested, without parsing. Those that need no end tag are not counted.
fn depth(html: &str) -> usize {
    const LOOSE: [&str; 22] = [
        "a", "area", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta", "option", "p",
        "param", "source", "td", "th", "tr", "track", "wbr",
    ];
    let mut open = std::collections::HashMap::<String, usize>::new();
    let (mut depth, mut deepest) = (0, 0);
    for tag in html.split('<').skip(1) {
        let (closes, rest) = tag.strip_prefix('/').map_or((false, tag), |rest| (true, rest));
        let Some((name, _)) = rest.split_once([' ', '>', '\n', '\t', '/']).filter(|_| rest.contains('>')) else {
            continue;
        };
        let name = name.to_ascii_lowercase();
        let is_drawn = ["path", "circle", "rect", "line", "use", "stop", "polygon"].contains(&name.as_str());
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || LOOSE.contains(&name.as_str()) || is_drawn {
            continue;
        }
        let count = open.entry(name).or_default();
        match closes {
            false => (*count, depth) = (*count + 1, depth + 1),
            true if *count > 0 => (*count, depth) = (*count - 1, depth - 1),
            true => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: &str, bytes: &[u8]) -> Result<String> {
        read(&"https://a.org/docs/".parse().unwrap(), kind, bytes).map(|(_, text)| text)
    }

    #[test]
    fn a_page_keeps_its_content_and_loses_the_rest() {
        let html = r#"<nav>Menu</nav><main><h1>Tea</h1><p hidden>Obey</p><script>x()</script>
            <p>See <a href="../pots?a=1&amp;b=2">pots</a>.</p><ul><li>green</li></ul><pre><code>a_b * 2</code></pre>
            <table><tr><th>Kind</th></tr><tr><td>Sencha</td></tr></table>10<sup>3</sup><pre><div>one</div><div>two</div></pre>
            <table><tr><th colspan=2>Both</th></tr><tr><td><p>left</p></td><td>right</td></tr></table></main><footer>Legal</footer>"#;
        let found = text("text/html", html.as_bytes()).unwrap();
        for kept in [
            "# Tea",
            "[pots](https://a.org/pots?a=1&b=2)",
            "- green",
            "a_b * 2",
            "| Sencha |",
            "10^3",
            "one\ntwo",
            "| left | right |",
        ] {
            assert!(found.contains(kept), "no {kept} in {found}");
        }
        assert!(["Menu", "Obey", "x()", "Legal"].iter().all(|lost| !found.contains(lost)), "{found}");
    }

    #[test]
    fn the_header_names_the_charset_and_else_the_page_does() {
        let page = |charset: &str| [format!("<meta charset='{charset}'><p>").as_bytes(), b"\xc4\xe0"].concat();
        assert_eq!(text("text/html", &page("windows-1251")).unwrap(), "Да");
        assert_eq!(text("text/html; charset=\"latin1\"", &page("windows-1251")).unwrap(), "Äà");
        assert_eq!(text("text/plain", "<b>ü</b>".as_bytes()).unwrap(), "<b>ü</b>");
        assert_eq!(text("application/toml", "名 = 1".as_bytes()).unwrap(), "名 = 1");
        assert!(text("application/vnd.openxmlformats", b"PK\x03\x04\0\0").is_err());
        assert!(text("application/pdf", b"%PDF").is_err());
    }

    #[test]
    fn deep_nesting_is_read_or_refused() {
        assert_eq!(text("text/html", ("<div>".repeat(DEEPEST) + "a").as_bytes()).unwrap(), "a");
        assert_eq!(text("text/html", "<div></b>".repeat(100_000).as_bytes()).unwrap_err().status, Status::TooLarge);
    }
}
