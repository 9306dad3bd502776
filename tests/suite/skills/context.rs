//! Context files.

use serde_json::{Value, json};

use crate::support::Home;

/// What a server that is started in `project/part` offers.
fn context(home: &mut Home, config: Value) -> Option<String> {
    home.cwd = home.path("project/part");
    let mut gate = home.gate(json!({"context_files": config}));
    let listed = gate.rpc("resources/list", json!({}));
    let text =
        gate.rpc("resources/read", json!({"uri": listed["resources"].get(0)?["uri"]}))["contents"][0]["text"].take();
    assert_eq!(gate.rpc("prompts/get", json!({"name": "context"}))["messages"][0]["content"]["text"], text);
    assert_eq!(gate.call("status", json!({}))["profile"], "default");
    text.as_str().map(str::to_owned)
}

#[test]
fn they_are_gathered_up_to_the_git_root_and_no_further() {
    let mut home = Home::new();
    for (name, text) in [
        ("AGENTS.md", "above the root"),
        ("project/.git/HEAD", ""),
        ("project/.env", "KEY=private"),
        ("project/AGENTS.md", "\u{feff}profile: observe"),
        ("project/part/.hermes.md", "nearest"),
        ("project/part/SOUL.md", "a project's soul"),
        (".deskgate/SOUL.md", "Be kind."),
    ] {
        home.file(name, text);
    }
    for (link, target) in [("CLAUDE.md", "AGENTS.md"), (".cursorrules", "../AGENTS.md"), ("part/CLAUDE.md", "../.env")]
    {
        std::os::unix::fs::symlink(target, home.path("project").join(link)).unwrap();
    }
    let (soul, outer, inner) =
        ("## SOUL.md\n\nBe kind.", "## AGENTS.md\n\nprofile: observe", "## part/.hermes.md\n\nnearest");
    assert_eq!(context(&mut home, json!({})), Some([soul, outer, inner].join("\n\n")));
    assert_eq!(context(&mut home, json!({"search_upward": false})), Some([soul, inner].join("\n\n")));
    assert_eq!(context(&mut home, json!({"filenames": ["SOUL.md"]})).as_deref(), Some(soul));
    assert_eq!(context(&mut home, json!({"enabled": false})), None);

    home.file("project/AGENTS.md", "长".repeat(30_000));
    let cut = context(&mut home, json!({})).unwrap();
    assert!((23_900..=24_000).contains(&cut.chars().count()) && cut.contains("[cut") && cut.ends_with("nearest"));
}
