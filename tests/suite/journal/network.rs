//! `shell.network` as a list of hosts.

use serde_json::json;

use super::{run, works, workspace};
use crate::support::{Home, Site};

fn site() -> Site {
    Site::new(|_| ("200 OK".into(), b"the package".into()))
}

#[test]
fn the_proxy_is_the_only_way_out_and_goes_to_listed_hosts() {
    let (home, listed, other) = (Home::new(), site(), site());
    let mut gate = workspace(&home, json!({"shell": {"network": [listed.host]}}));
    let both = format!("curl -s {0}; curl -s --proxytunnel {0}", listed.url("/a?b"));
    assert_eq!(works(&mut gate, &both).text(), "the package".repeat(2));
    assert_eq!(listed.asked(), ["/a?b"; 2]);

    let refused = run(&mut gate, &format!("curl -sf {0} || curl -s --noproxy '*' {0}", other.url("/"))).is("ok");
    assert!(refused["exit_code"] != 0 && refused["refused"].to_string().contains("shell.network"), "{refused:?}");
    let by_name = format!("curl -sf {}", other.url("/").replace("127.0.0.1", "localhost"));
    assert_ne!(run(&mut gate, &by_name).is("ok")["exit_code"], 0);
    assert!(other.asked().is_empty());
}

#[test]
fn an_unlisted_host_and_publishing_ask() {
    let home = Home::new();
    let mut gate = workspace(&home, json!({"shell": {"network": ["pypi.org"]}}));
    // Its name is not even looked up before the answer.
    let parked = run(&mut gate, "touch made; curl -s https://packages.example/").is("pending").says("packages.example");
    home.succeeds(&["deny", parked.id()]);
    gate.wait(&parked).is("denied_by_person");
    assert!(!home.path("work/made").exists());
    for command in ["git push", "npm publish", "twine upload dist/a"] {
        gate.parks("send", |gate| run(gate, command));
    }
}
