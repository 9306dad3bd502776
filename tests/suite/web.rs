//! `web_fetch` and `web_search`, against servers on loopback.

use serde_json::json;

use crate::support::{Home, Site, fixture, pause};

fn site() -> Site {
    Site::new(|path| match path.split_once('?').unwrap_or((path, "")) {
        ("/to", target) => (format!("302 Found\r\nLocation: {target}"), Vec::new()),
        ("/loop", _) => ("302 Found\r\nLocation: /loop".into(), Vec::new()),
        ("/gbk", _) => {
            let page = encoding_rs::GBK.encode("<title>茶</title><script>x()</script><h1>标题</h1><a href=b>next</a>");
            ("200 OK\r\nContent-Type: text/html; charset=gbk".into(), page.0.into())
        }
        ("/long", _) => ("200 OK\r\nContent-Type: text/plain".into(), long().into()),
        ("/huge", _) => ("200 OK\r\nContent-Type: text/plain".into(), vec![b'a'; 11_000_000]),
        ("/slow", _) => {
            pause(20_000);
            ("200 OK".into(), Vec::new())
        }
        ("/search", query) => {
            let results = json!({"results": [{"url": "https://a.org/", "title": "Tea", "content": query}]});
            ("200 OK\r\nContent-Type: application/json".into(), results.to_string().into())
        }
        _ => ("404 Not Found".into(), Vec::new()),
    })
}

fn long() -> String {
    (0..5000).map(|nth| format!("第{nth}行 of the text\n")).collect()
}

#[test]
fn a_page_comes_as_markdown_and_a_long_one_in_pages() {
    let (home, site) = (Home::new(), site());
    let mut gate = home.gate(json!({"profile": "observe", "web": {"allow": [site.host]}}));
    let page = gate.call("web_fetch", json!({"url": site.url("/to?/gbk")})).is("ok");
    assert_eq!(page.text(), format!("# 标题\n\n[next]({})", site.url("/b")));
    assert_eq!((&page["title"], &page["url"]), (&json!("茶"), &json!(site.url("/gbk"))));

    let pages = gate.call("web_fetch", json!({"url": site.url("/long")})).is("ok")["pages"].as_u64().unwrap();
    let mut fetch = |page| gate.call("web_fetch", json!({"url": site.url("/long"), "page": page}));
    assert_eq!((1..=pages).map(|page| fetch(page).is("ok").text()).collect::<String>(), long());
    fetch(pages + 1).is("invalid_arguments");
    assert!(pages > 2 && site.asked().iter().filter(|path| *path == "/long").count() == 2);
}

#[test]
fn every_redirect_is_judged_like_the_first_address() {
    let (home, listed, unlisted, ruled) = (Home::new(), site(), site(), site());
    let rules =
        json!([{"match": {"host": ruled.host}, "then": "ask"}, {"match": {"host": unlisted.host}, "then": "allow"}]);
    let mut gate = home.gate(json!({"web": {"allow": [listed.host, ruled.host]}, "rules": rules}));
    let mut fetch = |url: String| gate.call("web_fetch", json!({"url": url}));
    let port = unlisted.host.split_once(':').unwrap().1;
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        fetch(format!("http://{host}:{port}/gbk")).is("denied_by_policy").says("loopback");
        fetch(listed.url(&format!("/to?http://{host}:{port}/gbk"))).is("denied_by_policy");
    }
    fetch(listed.url("/to?file:///etc/hostname")).is("denied_by_policy");
    fetch(listed.url("/loop")).is("failed").says("redirects more than");
    assert!(unlisted.asked().is_empty());

    let parked = fetch(listed.url(&format!("/to?{}", ruled.url("/gbk?token=hunter2hunter2")))).is("pending");
    assert_eq!(home.queue()[0]["detail"], ruled.url("/gbk?token=[removed]"));
    let before = listed.asked().len();
    assert!(ruled.asked().is_empty() && gate.approved(parked).is("ok").text().contains("标题"));
    assert_eq!((listed.asked().len(), ruled.asked()), (before, vec!["/gbk?token=hunter2hunter2".into()]));
    assert!(!json!(home.record(&[])).to_string().contains("hunter2"));
}

#[test]
fn a_stranger_is_not_contacted_unasked_under_any_profile() {
    // In a network of its own, contact has to begin with a question to this name server.
    let mut home = Home::new();
    let (resolver, asked) = (home.file("resolv.conf", "nameserver 127.0.0.1\n"), home.file("asked", ""));
    let apart = "bwrap --dev-bind / / --unshare-net --unshare-user --uid 0 --cap-add CAP_NET_BIND_SERVICE --bind";
    let rest = [resolver.to_str().unwrap(), "/etc/resolv.conf", "python3", &fixture("name_server.py")];
    home.within = apart.split(' ').chain(rest).map(str::to_owned).collect();
    let was_asked = || String::from_utf8_lossy(&std::fs::read(&asked).unwrap()).contains("stranger");
    let fetch = json!({"url": "https://stranger.example/"});
    for (profile, status) in [("default", "pending"), ("form-fill", "pending"), ("observe", "observe_only")] {
        home.gate(json!({"profile": profile})).call("web_fetch", fetch.clone()).is(status);
    }
    assert!(!was_asked());
    home.gate(json!({"web": {"allow": ["stranger.example"]}})).call("web_fetch", fetch);
    assert!(was_asked());
}

#[test]
fn what_cannot_be_fetched_says_why() {
    let (home, site) = (Home::new(), site());
    let mut gate = home.gate(json!({"web": {"allow": [site.host]}}));
    for (url, status) in
        [(site.url("/gone"), "not_found"), (site.url("/huge"), "too_large"), ("ftp://a".into(), "invalid_arguments")]
    {
        gate.call("web_fetch", json!({"url": url})).is(status);
    }
    let mut hasty = home.gate(json!({"web": {"allow": [site.host]}, "tools": {"web_fetch": {"timeout_ms": 300}}}));
    hasty.call("web_fetch", json!({"url": site.url("/slow")})).is("timeout");
}

#[test]
fn search_is_there_only_with_an_engine() {
    let (home, site) = (Home::new(), site());
    let mut bare = home.gate(json!({}));
    assert!(!bare.tools().contains(&"web_search".into()));
    bare.call("web_search", json!({"query": "tea"})).is("not_found");
    let mut gate = home.gate(json!({"web": {"search": site.url("/")}}));
    assert!(gate.tools().contains(&"web_search".into()));
    let found = gate.call("web_search", json!({"query": "green & tea"})).is("ok").text();
    assert_eq!(found, "1. Tea\nhttps://a.org/\nq=green+%26+tea&format=json\n");
}

#[test]
fn engines_that_failed_are_not_taken_for_no_results() {
    let answer = json!({"results": [], "unresponsive_engines": [["brave", "timeout"]]});
    let (home, site) = (Home::new(), Site::new(move |_| ("200 OK".into(), answer.to_string().into())));
    let mut gate = home.gate(json!({"web": {"search": site.url("/")}}));
    gate.call("web_search", json!({"query": "tea"})).is("unavailable").says("brave: timeout");
}
