//! The docs, against the product: the tutorial, the examples, the reference tables and the links.

use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{BINARY, Desk, Home, eventually};

fn pages() -> Vec<(PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [top.into(), top.join("docs")].into_iter().flat_map(|folder: PathBuf| folder.read_dir().unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The agent's part is scripted. The person's is the page's own commands.
#[test]
fn the_tutorial_works_as_it_is_written() {
    let mut desk = Desk::new();
    desk.home.env.retain(|(name, _)| name != "DESKGATE_HOME");
    desk.home.env.push(("PATH".into(), format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display())));
    let (home, mut steps) = (&desk.home, blocks(include_str!("../../docs/tutorial.md"), "sh").into_iter());
    let mut follow = |id: &str| {
        let script = format!("set -e\n{}", steps.next().unwrap().replace("ID", id));
        let mut command = home.command(&["sh", "-c", "echo y | script -qec \"$0\" /dev/null", &script]);
        let output = command.output().unwrap();
        let said = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{script}: {said}");
        said
    };
    follow("");
    assert!(follow("").contains("work"));

    let entry = serde_json::from_str::<Value>(&home.read(".claude.json")).unwrap()["mcpServers"]["deskgate"].take();
    let mut gate = home.run_server(&[entry["command"].as_str().unwrap(), entry["args"][0].as_str().unwrap()]);
    // A watcher in a terminal keeps the panel from opening where there are no notifications.
    desk.spawn(&["sh", "-c", "sleep 300 | script -qec 'deskgate queue --watch' /dev/null"]);
    let waiting = || {
        eventually("a request waits", || !home.queue().is_empty());
        home.queue()[0]["id"].as_str().unwrap().to_owned()
    };
    let asking = gate.begin("tools/call", json!({"name": "request_app", "arguments": {"app": "mousepad"}}));
    let id = waiting();
    assert!(follow("").contains(&id));
    follow(&id);
    gate.finish(asking).ok();
    gate.act("launch", json!({"app": "mousepad", "open": "old.txt"})).ok();
    gate.key("ctrl+End").ok();
    gate.write("Buy bread.").ok();
    gate.key("ctrl+s").ok();
    eventually("it is saved", || home.read("work/old.txt") == "Buy milk.\nBuy bread.");

    let deleting = gate.begin("tools/call", json!({"name": "file_delete", "arguments": {"path": "old.txt"}}));
    assert!(follow(&waiting()).contains("old.txt"));
    let undo = gate.finish(deleting).is("ok")["undo"].as_str().unwrap().to_owned();
    assert!(!home.path("work/old.txt").exists());
    let said = follow(&undo);
    assert!(said.contains(&undo) && said.ends_with("Buy bread."), "{said}");
    assert!(follow("").contains("file_delete") && steps.next().is_none());
}

#[test]
fn each_config_and_skill_in_the_docs_loads() {
    let mut home = Home::new();
    home.env.push(("TRACKER_TOKEN".into(), "token".into()));
    for (path, page) in pages() {
        for example in blocks(&page, "yaml") {
            let name = format!("{}.yaml", example.len());
            home.file(&name, example);
            let words = match example.contains("workflow:") {
                true => vec!["skill", "run", &name, "--dry-run", "--input", "hours=8", "--input", "project=A"],
                false => vec!["policy", "check", "--config", &name],
            };
            let (loads, said) = home.said(&words);
            assert!(loads, "{path:?}: {said}");
        }
    }
}

#[test]
fn each_command_and_option_in_the_docs_exists_and_each_command_and_tool_is_in_them() {
    let (home, line) = (Home::new(), Regex::new(r"(?m)(?:^|`|\| )deskgate((?: [^ `#\n]+)+)").unwrap());
    let commands = |help: &str| -> Vec<String> {
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        listed
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|it| !["", "help"].contains(it))
            .map(Into::into)
            .collect()
    };
    let all = commands(&home.succeeds(&["--help"]));
    for (path, page) in pages() {
        // A line of prose may start with the name too.
        let code = page.replace("\ndeskgate ", "\n") + &blocks(&page, "sh").concat();
        for found in line.captures_iter(&code) {
            let words: Vec<&str> = found[1]
                .split(' ')
                .skip(1)
                .map(|it| it.trim_matches(['[', ']']))
                .take_while(|it| *it != "--")
                .collect();
            if found[0].starts_with('|') && !all.iter().any(|it| it == words[0]) {
                continue;
            }
            let help = home.succeeds(&[words[0], "--help"]);
            let help = if commands(&help).is_empty() { help } else { home.succeeds(&[words[0], words[1], "--help"]) };
            assert!(
                words.iter().filter(|it| it.starts_with("--")).all(|option| help.contains(option)),
                "{path:?}: {}",
                &found[0]
            );
        }
    }
    assert!(
        all.len() > 20 && all.iter().all(|name| include_str!("../../docs/commands.md").contains(&format!("`{name}")))
    );

    let handoff = json!({"other": {"url": "http://127.0.0.1:1"}});
    let config = json!({"web": {"search": "http://127.0.0.1:1"}, "handoff": handoff, "mcp_servers": {"n": {"command": "false"}}});
    let listed = home.rooted(config).rpc("tools/list", json!({}));
    for tool in listed["tools"].as_array().unwrap() {
        let keys = tool["inputSchema"]["properties"].as_object().unwrap().keys();
        let names = |page: &str, name: &str| Regex::new(&format!("[`{{ ]{name}[`:,}}]")).unwrap().is_match(page);
        let about = pages()
            .into_iter()
            .map(|(_, page)| page)
            .filter(|page| names(page, tool["name"].as_str().unwrap()))
            .collect::<String>();
        let missing: Vec<&String> = keys.filter(|key| !names(&about, key)).collect();
        assert!(!about.is_empty() && missing.is_empty(), "{}: {missing:?}", tool["name"]);
    }
}

#[test]
fn each_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").replace(['\'', '`', ','], "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has = |wanted: regex::Match| {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has), "{path:?}: {}", &found[0]);
        }
    }
}
