//! Commands with the journal, beside the same in plain bubblewrap.

use serde_json::json;

use crate::support::{Home, unlimited};
use crate::{once, report, state};

/// Of the program that is built: 40 files of C that include the usual headers.
const SOURCE: &str = "mkdir c; for n in $(seq 40); do { printf '#include <%s.h>\\n' stdio stdlib string math;
    for f in $(seq 40); do echo \"double f${n}_$f(int x) { double s = 0; while (x--) s += sin(x * $f); return s; }\"; done; } >c/$n.c; done";
const BUILD: &str = "cd c; ls *.c | xargs -P2 -n1 gcc -O2 -c; ar rc all.a *.o";
/// `$0` folders of 100 small files.
const FILES: &str = "import os, sys
for d in range(int(sys.argv[2])):
    os.makedirs(f'{sys.argv[1]}/{d}')
    for f in range(100): open(f'{sys.argv[1]}/{d}/{f}.txt', 'w').write(sys.argv[3] * 300)";

pub fn run() {
    let home = Home::new();
    let (work, long) = (home.path("work"), json!({"shell_exec": {"timeout_ms": 600_000}}));
    let config =
        json!({"profile": "workspace", "limits": unlimited(), "tools": long, "files": {"ask_after": 1_000_000}});
    let mut gate = home.rooted(config);
    let succeed = |words: &[&str]| assert!(home.command(words).current_dir(&work).status().unwrap().success());
    let mut compare = |what: &str, runs: usize, before: &str, command: &str| {
        let root = work.to_str().unwrap();
        let plain =
            ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"];
        let plain = [&plain[..], &["--bind", root, root, "--chdir", root, "bash", "-c", command]].concat();
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            succeed(&["bash", "-c", before]);
            times[0].push(once(100, || succeed(&plain)));
            succeed(&["bash", "-c", before]);
            times[1]
                .push(once(100, || assert_eq!(gate.call("shell_exec", json!({"command": command}))["exit_code"], 0)));
        }
        println!("{what}");
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [plain, kept] = times.each_ref().map(|times| times[runs / 2]);
        ["plain bubblewrap", "with the journal"].into_iter().zip(times).for_each(|(what, times)| report(what, times));
        state("times as long", kept / plain);
    };
    compare("true", 31, "", "true");
    succeed(&["bash", "-c", SOURCE]);
    compare("a build", 5, "rm -f c/*.[oa]", BUILD);
    succeed(&["python3", "-c", FILES, "small", "200", "text\n"]);
    succeed(&["tar", "czf", "small.tgz", "small"]);
    compare("unpacking 20,000 small files", 5, "rm -rf small; sync", "tar xf small.tgz");
    compare("deleting them", 5, "tar xf small.tgz; sync", "rm -r small");
    succeed(&["python3", "-c", FILES, "large", "5000", ""]);
    compare("true, in a root of 500,000 files", 31, "", "true");
}
