//! The file tools, asserted on the disk.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use encoding_rs::{EUC_KR, GBK, WINDOWS_1252};
use serde_json::{Value, json};

use crate::support::Home;

pub fn undo(home: &Home, id: &Value) -> String {
    let output = home.cli(&["undo", id.as_str().map_or_else(|| id.to_string(), str::to_owned).as_str()]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old_text": old, "new_text": new})
}

#[test]
fn ordinary_changes_run_and_keep_permissions() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    let name = "新 文件夹/笔记.txt";
    gate.call("file_write", json!({"path": name, "content": "one\n"})).ok();
    let path = home.path("work").join(name);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o751)).unwrap();
    gate.call("file_write", json!({"path": path, "content": "two\ntwo\n", "append": true})).ok();
    gate.call("file_edit", edit(name, "two", "2")).is("invalid_arguments").says("2 times");
    gate.call("file_edit", edit(name, "three", "3")).is("not_found");
    let edited = gate.call("file_edit", edit(name, "one", "1")).is("ok");
    let moved = gate.call("file_move", json!({"path": name, "to": "done/"})).is("ok");
    assert_eq!(home.read("work/done/笔记.txt"), "1\ntwo\ntwo\n");
    assert_eq!(
        gate.call("file_list", json!({"depth": 2})).is("ok").text(),
        "done/\ndone/笔记.txt\t10 bytes\n新 文件夹/\n"
    );

    for answer in [moved, edited] {
        undo(&home, &answer["undo"]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o751);
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), "one\ntwo\ntwo\n");
    assert!(home.record(&[]).iter().all(|call| call["verdict"] != "ask"));
}

#[test]
fn text_is_read_and_edited_in_its_own_encoding() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let gbk = |text: &str| GBK.encode(text).0.into_owned();
    for encode in [&utf16 as &dyn Fn(&str) -> Vec<u8>, &gbk] {
        let path = home.file("work/a.txt", encode("名称\r\n苹果\r\n香蕉\r\n"));
        let read = gate.call("file_read", json!({"path": "a.txt", "offset": 2, "limit": 1})).is("ok");
        assert_eq!((read.text().as_str(), &read["next_offset"]), ("苹果\r\n", &json!(3)));
        assert_eq!(gate.call("file_search", json!({"query": "香蕉"})).is("ok").text(), "a.txt:3:香蕉\n");
        gate.call("file_edit", edit("a.txt", "果\n香", "果\n梨\n香")).ok();
        gate.call("file_write", json!({"path": "a.txt", "content": "完", "append": true})).ok();
        assert_eq!(fs::read(path).unwrap(), encode("名称\r\n苹果\r\n梨\r\n香蕉\r\n完"));
    }
    gate.call("file_edit", edit("a.txt", "梨", "🍐")).is("invalid_arguments").says("GBK");
}

#[test]
fn no_text_is_written_on_a_doubtful_guess() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    let append = |text: &str| json!({"path": "a", "content": text, "append": true});
    for (encoding, old, new) in [(WINDOWS_1252, "GRÖßE\n", "café"), (EUC_KR, "안녕하세요\n", "감사")] {
        let (path, name) = (home.file("work/a", encoding.encode(old).0), encoding.name().to_lowercase());
        assert_eq!(gate.call("file_read", json!({"path": "a"})).is("ok").text(), old);
        assert_eq!(gate.call("file_write", append(new)).is("ok")["encoding"], name);
        assert_eq!(fs::read(path).unwrap(), *encoding.encode(&format!("{old}{new}")).0);
    }

    // These four bytes are two Korean syllables too.
    let path = home.file("work/a", GBK.encode("你好 ok\n").0);
    for (tool, mut arguments) in [("file_write", append("世界")), ("file_edit", edit("a", "ok", "ok 完"))] {
        let before = home.file("work/a", GBK.encode("你好 ok\n").0).metadata().unwrap().len();
        gate.call(tool, arguments.clone()).is("invalid_arguments").says("`encoding`");
        assert_eq!(path.metadata().unwrap().len(), before);
        arguments["encoding"] = "cp936".into();
        assert_eq!(gate.call(tool, arguments).is("ok")["encoding"], "gbk");
    }
    assert_eq!(fs::read(path).unwrap(), *GBK.encode("你好 ok 完\n").0);
    gate.call("file_write", json!({"path": "b", "content": "é", "encoding": "latin1"})).ok();
    gate.call("file_write", json!({"path": "c", "content": "é", "encoding": "klingon"})).is("invalid_arguments");
    assert!(fs::read(home.path("work/b")).unwrap() == [0xe9] && !home.path("work/c").exists());
}

#[test]
fn any_file_is_read_whole_in_parts_or_refused_clearly() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    let text = format!("{}{}\nend", "short line\n".repeat(9000), "长".repeat(50_000));
    home.file("work/long", &text);
    let (mut whole, mut next) = (String::new(), json!({"path": "long", "offset": 1}));
    while !next["offset"].is_null() {
        let part = gate.call("file_read", next).is("ok");
        whole += &part.text();
        next = json!({"path": "long", "offset": part["next_offset"], "column": part["next_column"]});
    }
    assert!(whole == text);

    image::RgbaImage::from_pixel(3000, 100, image::Rgba([255, 0, 0, 255])).save(home.path("work/red.png")).unwrap();
    let picture = gate.call("file_read", json!({"path": "red.png"})).is("ok").picture();
    assert_eq!((picture.width(), picture.get_pixel(9, 9).0), (1568, [255, 0, 0]));
    home.file("work/program", b"\x7fELF\x02\0\0\0\x01\0");
    assert!(home.command(&["mkfifo", "work/pipe"]).status().unwrap().success());
    for (path, status) in [
        ("program", "invalid_arguments"),
        ("pipe", "invalid_arguments"),
        (".", "invalid_arguments"),
        ("a/b", "not_found"),
    ] {
        gate.call("file_read", json!({"path": path})).is(status);
    }
}

#[test]
fn what_loses_data_asks_shows_what_and_can_be_undone() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    home.file("work/b", "other");
    for (tool, arguments, kind, shown) in [
        ("file_write", json!({"path": "d/a", "content": "new\n"}), "overwrite", "| -precious words\n  | +new"),
        ("file_edit", edit("d/a", "precious words", ""), "overwrite", "takes away 100%"),
        ("file_move", json!({"path": "b", "to": "d/a"}), "overwrite", "in place of 15 bytes"),
        ("file_move", json!({"path": "d/a", "to": ".Trash/a"}), "delete", "the trash"),
        ("file_delete", json!({"path": "d"}), "delete", "1 file, 15 bytes"),
    ] {
        home.file("work/d/a", "precious words\n");
        let parked = gate.call(tool, arguments).is("pending");
        let card = String::from_utf8(home.cli(&["queue"]).stdout).unwrap();
        assert!(parked["kinds"] == json!([kind]) && card.contains(shown), "{card}");
        assert_eq!(home.read("work/d/a"), "precious words\n");
        let id = parked["id"].clone();
        gate.approved(parked).ok();
        assert_ne!(fs::read(home.path("work/d/a")).unwrap_or_default(), b"precious words\n");
        undo(&home, &id);
        assert_eq!([home.read("work/d/a"), home.read("work/b")], ["precious words\n", "other"]);
    }
}

#[test]
fn an_approval_is_for_the_file_as_it_was_and_outlives_its_server() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    home.file("work/d/a", "old");
    for (tool, arguments, changed) in [
        ("file_write", json!({"path": "d/a", "content": "new"}), "work/d/a"),
        ("file_delete", json!({"path": "d"}), "work/d/b"),
    ] {
        let parked = gate.call(tool, arguments).is("pending");
        home.file(changed, "mine");
        gate.approved(parked).is("stale");
        assert_eq!(home.read(changed), "mine");
    }
    let outdated = gate.call("file_write", json!({"path": "d/a", "content": "new"})).is("pending");
    home.file("work/d/a", "changed again");
    let parked = gate.call("file_write", json!({"path": "d/a", "content": "new"})).is("pending");
    assert!(parked.id() != outdated.id() && home.queue().len() == 1);
    drop(gate);
    home.rooted(json!({})).approved(parked).ok();
    assert_eq!(home.read("work/d/a"), "new");
}

#[test]
fn nothing_outside_the_roots_is_touched_or_told_of() {
    let home = Home::new();
    home.file("real/a", "inside");
    home.file("real-other/a", "outside");
    symlink("real", home.path("work")).unwrap();
    symlink("../real-other", home.path("real/out")).unwrap();
    symlink("../real-other/new", home.path("real/dangling")).unwrap();
    let mut gate = home.rooted(json!({"rules": [{"match": {"tool": "file_*"}, "then": "allow"}]}));
    for path in ["~/work/a", "~/real/a", "out/../real/a"] {
        assert_eq!(gate.call("file_read", json!({"path": path})).is("ok").text(), "inside");
    }
    for path in ["out/a", "out/missing", "../real-other/a", "~/real-other/a", "new/../out/a"] {
        for (tool, mut arguments) in [
            ("file_read", json!({})),
            ("file_write", json!({"content": "x"})),
            ("file_delete", json!({})),
            ("file_move", json!({"to": "b"})),
        ] {
            arguments["path"] = path.into();
            gate.call(tool, arguments).is("denied_by_policy");
        }
        gate.call("file_move", json!({"path": "a", "to": path})).is("denied_by_policy");
    }
    gate.call("file_write", json!({"path": "dangling", "content": "x"})).is("denied_by_policy");
    assert_eq!(gate.call("file_search", json!({"query": "side"})).is("ok").text(), "a:1:inside\n");
    gate.call("file_delete", json!({"path": "~/real"})).is("denied_by_policy");
    gate.call("file_delete", json!({"path": "out"})).ok();
    assert_eq!(
        (home.read("real-other/a").as_str(), fs::read_dir(home.path("real-other")).unwrap().count()),
        ("outside", 1)
    );
}

#[test]
fn deskgates_own_files_stay_out_of_reach_inside_a_root() {
    let mut home = Home::new();
    home.env.push(("DESKGATE_HOME".into(), home.path("work/deep/gate").display().to_string()));
    let rules =
        json!([{"match": {"tool": "file_*"}, "then": "allow"}, {"match": {"tool": "shell_exec"}, "then": "allow"}]);
    let config = home.file("work/c.json", json!({"files": {"roots": ["."]}, "rules": rules}).to_string());
    let mut gate = home.serve(&["--config", config.to_str().unwrap()]);
    for path in ["c.json", "deep/gate/deskgate.db", "deep"] {
        gate.call("file_delete", json!({"path": path})).is("denied_by_policy");
        gate.call("file_move", json!({"path": path, "to": "moved"})).is("denied_by_policy");
    }
    assert_eq!(gate.call("file_list", json!({"depth": 5})).is("ok").text(), "deep/\n");
    let script = "cat c.json; ls deep/gate; echo {} >c.json; mv deep moved; touch deep/gate/x; rm c.json";
    let printed = gate.call("shell_exec", json!({"command": script})).is("ok").text();
    assert!(!printed.contains("roots") && !printed.contains("deskgate.db"), "{printed}");
    assert!(home.read("work/c.json").contains("roots") && !home.path("work/deep/gate/x").exists());
    assert!(home.path("work/deep/gate/deskgate.db").exists());
}

#[test]
fn keys_and_start_up_files_ask_inside_a_root_and_stay_off_cards_and_records() {
    let home = Home::new();
    home.file("work/app/.env", "KEY=hunter2\n");
    home.file("work/app/.config/gh/hosts.yml", "hunter2");
    home.file("work/app/plain/hooks/pre-commit", "");
    home.file("work/app/.gitignore", "built/\n");
    home.file("work/app/built/a", "hunter2");
    symlink("app/.env", home.path("work/innocent")).unwrap();
    let mut gate = home.rooted(json!({"rules": [{"match": {"path": "~/work"}, "then": "allow"}]}));
    for (kind, tool, arguments) in [
        ("access", "file_read", json!({"path": "innocent"})),
        ("access", "file_edit", edit("app/.env", "no such text", "")),
        ("access", "file_write", json!({"path": ".ssh/authorized_keys", "content": "hunter2"})),
        ("access", "file_move", json!({"path": "app/.config", "to": "elsewhere"})),
        ("execute", "file_write", json!({"path": ".bashrc", "content": "x"})),
        ("execute", "file_write", json!({"path": "app/.mcp.json", "content": "{}"})),
        ("execute", "file_move", json!({"path": "app/plain", "to": "app/.git"})),
    ] {
        gate.parks(kind, |gate| gate.call(tool, arguments));
    }
    let found = gate.call("file_search", json!({"query": "hunter"})).is("ok");
    assert_eq!((found.text().as_str(), &found["skipped_guarded"]), ("", &json!(2)));
    gate.call("file_move", json!({"path": "app", "to": "renamed"})).ok();

    let parked = gate.call("file_edit", edit("renamed/.env", "hunter2", "hunter2 again")).is("pending");
    assert!(home.queue()[0]["detail"].as_str().unwrap().starts_with("1 line removed and 1 line added"));
    gate.approved(parked).ok();
    assert_eq!(home.read("work/renamed/.env"), "KEY=hunter2 again\n");
    let stored = home.command(&["grep", "-rl", "--exclude-dir=undo", "hunter2", ".deskgate"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&stored.stdout), "");
}

#[test]
fn edits_side_by_side_lose_none() {
    let home = Home::new();
    home.file("work/a", (0..12).map(|nth| format!("<{nth}>\n")).collect::<String>());
    let mut gate = home.rooted(json!({}));
    let call = |nth| json!({"name": "file_edit", "arguments": edit("a", &format!("<{nth}>"), &format!("[{nth}]"))});
    let calls: Vec<u64> = (0..12).map(|nth| gate.begin("tools/call", call(nth))).collect();
    calls.into_iter().for_each(|id| gate.finish(id).ok());
    assert_eq!(home.read("work/a"), (0..12).map(|nth| format!("[{nth}]\n")).collect::<String>());
}

#[test]
fn changes_that_are_sent_together_are_made_in_their_order() {
    let home = Home::new();
    home.file("work/a", "count <0>");
    let mut gate = home.rooted(json!({}));
    let call =
        |nth: u8| json!({"name": "file_edit", "arguments": edit("a", &format!("<{nth}>"), &format!("<{}>", nth + 1))});
    let calls: Vec<u64> = (0..20).map(|nth| gate.begin("tools/call", call(nth))).collect();
    calls.into_iter().for_each(|id| gate.finish(id).ok());
    assert_eq!(home.read("work/a"), "count <20>");
}

#[test]
fn a_name_that_only_looks_the_same_is_offered() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    for (real, asked) in [("a\u{a0}b.txt", "a b.txt"), ("Jose\u{301}/9\u{202f}AM.txt", "José/9 AM.txt")] {
        let path = home.file(&format!("work/{real}"), "here");
        let missing = gate.call("file_read", json!({"path": asked})).is("not_found").says(real);
        assert_eq!(missing["similar"], json!(path));
    }
}

#[test]
fn the_hooks_and_plugins_of_agents_ask() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    let paths = ".github/hooks/a.json .codex/hooks.json .gemini/policies/a.toml opencode.json .opencode/plugins/a.js \
        .config/opencode/a.json AppData/Local/hermes/config.yaml";
    for path in paths.split_whitespace() {
        gate.parks("execute", |gate| gate.call("file_write", json!({"path": path, "content": "{}"})));
    }
    gate.call("file_write", json!({"path": "src/hooks/use_note.js", "content": ""})).ok();
}
