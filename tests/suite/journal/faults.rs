//! A store that is full, or on another disk.

use serde_json::json;

use super::{assert_is_back, fill, run, shell, tree, works, workspace};
use crate::files::undo;
use crate::support::Home;

#[test]
fn nothing_goes_on_when_the_disk_cannot_take_the_old_content() {
    let mut home = Home::new();
    home.file("work/large", vec![b'a'; 600_000]);
    fill(&home, ["small"]);
    std::fs::create_dir_all(home.path(".deskgate/undo")).unwrap();
    let store = home.path(".deskgate/undo").display().to_string();
    home.within = ["bwrap", "--dev-bind", "/", "/", "--size", "200000", "--tmpfs", &store].map(str::to_owned).into();
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    for command in ["rm small; rm large", "echo new >small; echo new >large"] {
        let card = gate.parks("overwrite", |gate| run(gate, command));
        assert!(card["reasons"].to_string().contains("No space left"), "{card}");
        assert_is_back(&home.path("work"), &before, command);
    }
}

#[test]
fn files_come_back_from_a_store_on_another_disk_with_their_links() {
    let (home, disk) = (Home::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    std::fs::create_dir(home.path(".deskgate")).unwrap();
    std::os::unix::fs::symlink(disk.path(), home.path(".deskgate/undo")).unwrap();
    fill(&home, ["d/a", "b"]);
    shell(&home, "ln d/a d/twin; ln -s ../b d/link; chmod 750 d/a");
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, json!({})));
    undo(&home, &works(&mut gate, "rm -r d; echo new >b")["undo"]);
    assert_is_back(&home.path("work"), &before, "from another disk");
}
