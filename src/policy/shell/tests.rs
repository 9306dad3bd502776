use super::*;
use crate::gate::tests::policy;
use crate::gate::{Decision, assess};
use crate::policy::{Facts, Verdict};

/// The decision when these prefixes are allowed. Writing a file is a finding, as the shell tool makes it one.
fn with(allowed: &str, more: &str, source: &str) -> Decision {
    let rules: String =
        allowed.split(',').map(|prefix| format!("{{match: {{command: '{prefix}'}}, then: allow}},")).collect();
    let script = judge(source);
    let writes =
        script.paths.iter().filter(|path| path.writes()).map(|path| Finding::of(Kind::Overwrite, &path.word.text));
    let findings = script.findings.iter().cloned().chain(writes).collect();
    assess(&policy(&format!("[{rules}{more}]")), &Facts { tool: "shell_exec".into(), findings, ..Facts::default() })
}

#[test]
fn a_chain_of_allowed_commands_does_not_ask() {
    for source in [
        "cat f",
        "/bin/cat 'a; rm b' \"c | d\" e\\;f",
        "cd src && git diff --name-only 2>&1 | head -30",
        "grep 'rm -rf' log 2>/dev/null || cat <f",
        "for f in *.rs; do head -n $((2*5)) \"${f%.rs}.md\"; done",
        "LC_ALL=C grep a <(cat f) <<< \"$(head g)\" # ; rm x",
        "cat <<'EOF'\n$(rm x)\nEOF",
        "git commit -m \"$(cat <<'EOF'\n1) one, 2) don't (\nEOF\n)\"",
        "timeout 5 cat f",
        "git commit -m 'Bump to 1.2, set retries=3' && git commit -m \"$(cat <<'EOF'\nWhy\nEOF\n)\"",
        "[ -f \"$HOME/a\" ] && printf '%s' \"$PWD\" {a,b}.txt",
        "find . -name '*.rs' -exec grep -l a {} +",
        "git diff HEAD@{1} -- \"$f\"",
    ] {
        let decision = with("cat,cd,git diff,git commit,head,grep,timeout,find,[,printf", "", source);
        assert_eq!(decision.verdict(), Verdict::Allow, "{source}: {:?}", decision.reasons());
    }
}

#[test]
fn whatever_else_is_in_it_asks_and_is_named() {
    for (source, named) in [
        ("cat f | wc -l", "wc -l"),
        ("cat f && rm g", "rm g"),
        ("cat f > g", "g "),
        ("cat f >&g", "g "),
        ("cat $(x)", "\"x\""),
        ("cat \"`x`\"", "\"x\""),
        ("cat <<EOF\n$(x)\nEOF", "\"x\""),
        ("cat ${a:-$(x)}", "\"x\""),
        ("cat ${a@P}", "expansion"),
        ("a='b[$(x)]'; cat $((a))", "arithmetic"),
        ("./cat f", "./cat"),
        ("$CAT f", "$CAT"),
        ("c?t f", "c?t"),
        ("PATH=. cat f", "PATH"),
        ("for PATH in .; do cat; done", "PATH"),
        ("cat() { cat; }; cat", "function"),
        ("cat < /dev/tcp/a/1", "connection"),
        ("cat 'f", "cannot be read"),
        ("cat \"$(cat <<'E'\nE)\"; rm a; cat \"\nE\n)\"", "cannot be read"),
        ("cat f\r", "cannot be read"),
        ("timeout 5 rm x", "deletes"),
        ("find . -delete", "deletes"),
        ("find . -exec sh -c 'rm x' \\;", "rm x"),
        ("find . -{delete,print}", "deletes"),
        ("find . -{de{lete,pth},print}", "only when it runs"),
        ("a=-delete; find . $a", "only when it runs"),
        ("git -C a reset --har", "not committed"),
        ("git push origin +main", "overwrites history"),
        ("git -c core.pager=x log", "another program"),
        ("git diff --output=a", "writes"),
    ] {
        let decision = with("cat,timeout,find,git", "", source);
        assert_eq!(decision.verdict(), Verdict::Ask, "{source}");
        assert!(decision.reasons().join("; ").contains(named), "{source}: {:?}", decision.reasons());
    }
}

#[test]
fn a_command_that_mostly_looks_asks_only_in_a_form_that_does_more() {
    let verdict = |source| with("git,sed,awk,find,sort,tar,ls,uniq,xxd,curl,echo,unzip,pwd", "", source).verdict();
    let asking = r#"git checkout-index -a -f
        git read-tree --reset -u HEAD
        git update-ref -d refs/heads/a
        git diff | git apply -R
        git worktree remove -f a
        git submodule foreach x
        git push origin main
        sed -n 'w f.txt' a
        sed -ne p -e '$ {W f' -e } a
        sed --expression='s,a,b,gw f' a
        sed 's/[/]/x/e' a
        sed -l 5 ':a 1e x' a
        sed -f unread.sed a
        x=w; sed "1$x f" a
        sed "s/a/$1/" a
        tar xf b.tar
        tar czf notes.txt .
        tar -C a --extract -f b.tar
        awk -f unread.awk
        awk -F, -i inplace 1 a
        awk '{print | "sh"}'
        awk "{$(ls)}"
        uniq a b
        uniq -f 1 *.txt
        xxd -r a b
        curl -so notes.txt a
        unzip -qo a.zip
        PATH=. ls
        IFS=x; ls
        RANDOM='a[$(x)]'
        d=src; for i in 1 2; do find $d; d=-delete; done
        d='a -delete'; find $d
        d=x; find $e$d-delete
        d=x; read d; find . $d
        for f in *; do sort $f; done
        find $PWD
        c=clean; git $c -fdx
        for f in *.txt; do git checkout "$f"; done
        x=-exec; find . $x rm {} +
        o=-n; sed $o 'w f' a
        o=p; sed $o 'w f' a
        X='-delet?'; find . $X
        _=a; echo -delete; find . $_
        x=p; w='#'; sed -n "$x;"'$w f' a
        echo `echo \`x\``"#;
    asking.lines().for_each(|source| assert_eq!(verdict(source), Verdict::Ask, "{source}"));
    let running = r#"git status && git log -p --stat && git fetch origin && git checkout -b new && git branch -a
        sed -n 1,5p a
        sed -e 's/west/w e/g;/w /d' -e '$a write' -E a
        sed -n '/^\[web\]/,/^$/{s|[|]|e|;p;}' a
        n=5; sed -n "${n}p" a
        for f in *.txt; do sed 1q "$f"; sort "$f"; done
        git fetch --prune && curl -HContent-Type:a -H "$1" a && sed -e 'a\' -e 'a word' a
        tar --list -f box.tar && tar tf box.tar && tar -tvf box.tar
        awk -F'|' -v n="$1" '$1 == n || /a|b/ {print $2}' a
        sort a | uniq -c && uniq -f 1 a && xxd -l 16 a
        curl -so /dev/null a
        find $HOME -type f
        find "$(pwd)" "$HOME/a" -name b
        sort -t$'\t' a
        OUT="$(ls)"
        echo `ls a\ b \$HOME`"#;
    running.lines().for_each(|source| assert_eq!(verdict(source), Verdict::Allow, "{source}"));
}

/// sed is the judge of the judge: a script that passes has to pass sed's own `--sandbox` too.
#[test]
fn what_passes_for_a_sed_script_has_no_command_that_writes() {
    let pieces: Vec<_> =
        "s/a/b/|s|/|/|[|]|[:alpha:]|^|\\|w f|e|;|\n| |a|y|{|}|:l|b|1|$|g|#|,|i\\\n|r|I".split('|').collect();
    let (mut random, mut passed) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..std::env::var("ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap()) {
        let script: String = (0..random.usize(1..9)).map(|_| *random.choice(&pieces).unwrap()).collect();
        if script.contains('w')
            && !script.contains('r')
            && with("sed", "", &format!("sed '{script}'")).verdict() == Verdict::Allow
        {
            let sed =
                std::process::Command::new("sed").args(["--sandbox", "-n", &script, "/dev/null"]).output().unwrap();
            assert!(!String::from_utf8_lossy(&sed.stderr).contains("sandbox"), "{script:?}");
            passed += 1;
        }
    }
    assert!(passed > 20, "only {passed} scripts were tried");
}

#[test]
fn a_rule_that_names_a_form_lowers_it() {
    assert_eq!(with("rm", "", "rm -rf build *.o").verdict(), Verdict::Allow);
    assert_eq!(with("git reset --hard", "", "git reset --hard HEAD").verdict(), Verdict::Allow);
    let by_kind = "{match: {command: git, kind: discard}, then: allow}";
    assert_eq!(with("git", by_kind, "git reset --hard").verdict(), Verdict::Allow);
}

#[test]
fn a_recursive_delete_of_an_unsure_path_asks_whatever_the_rules() {
    let everything = "{match: {tool: shell_exec}, then: allow}, {match: {tool: shell_exec, kind: delete}, then: allow}";
    for source in [
        "rm -rf $DIR/",
        "rm -r \"$DIR\"/*",
        "rm --recursive ''",
        "rm -fR $(pwd)",
        "cd $DIR; rm -rf *",
        "sudo rm -rf ${a}",
        "bash -c 'rm -rf $1/'",
        "find $DIR -delete",
    ] {
        assert_eq!(with("rm", everything, source).verdict(), Verdict::Ask, "{source}");
    }
}

#[test]
fn a_denial_holds_however_the_command_is_spelt() {
    let denied = "{match: {command: [git, push]}, then: deny}, {match: {command: [rm, -rf]}, then: deny}";
    for source in
        ["git push", "/opt/git -C a --no-pager 'pu'sh", "git $a", "env A=b git push", "eval git push", "rm a -f -r"]
    {
        assert_eq!(with("git", denied, source).verdict(), Verdict::Deny, "{source}");
    }
    assert_eq!(with("git", denied, "git commit -m push").verdict(), Verdict::Allow);
}

#[test]
fn deep_nesting_is_refused_quickly() {
    for unit in ["(", "$(", "if a; then ", "{ ", "${a:-", "! ", "nice ", "eval ", "\"$(", "[[ ! "] {
        assert_eq!(with("cat", "", &format!("{}cat", unit.repeat(5000))).verdict(), Verdict::Ask, "{unit}");
    }
}

/// bash is the judge of the judge: scripts are made of random pieces, and those that pass are run for real.
#[test]
fn what_passes_runs_nothing_else_in_bash() {
    let pieces = [
        "echo ",
        "echo ",
        "echo ",
        "echo ",
        "a",
        " ",
        " ",
        "evil",
        " evil ",
        ";",
        "\n",
        "|",
        "&&",
        "'",
        "'",
        "\"",
        "\"",
        "\\",
        "\\\n",
        "$(",
        ")",
        "(",
        "`",
        "#",
        " #",
        "$",
        "${a:-",
        "}",
        "{ ",
        "$'",
        "<<E\n",
        "<<'E'\n",
        "\nE\n",
        "<(",
        "$((",
        "))",
        ">f",
        "{a,",
        "{,evil}",
        "2>&1",
        "a=",
        "$(evil)",
        "`evil`",
        "`echo ",
        "\\`",
        "$[",
        "]",
        "\t",
        "<<-E\n",
        "<<<",
        "$a",
        "!",
        "case a in a)",
        "esac",
    ];
    let (mut random, folder) = (fastrand::Rng::with_seed(7), tempfile::tempdir().unwrap());
    let rounds = std::env::var("ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    let mut passed = 0;
    for _ in 0..rounds {
        let length = random.usize(1..9);
        let source: String = ["echo "].into_iter().chain((0..length).map(|_| random.choice(pieces).unwrap())).collect();
        if !(source.contains("evil") || source.contains(">f")) || with("echo", "", &source).verdict() != Verdict::Allow
        {
            continue;
        }
        passed += 1;
        let trap = "() { echo ran >f; }";
        let mut bash = std::process::Command::new("/bin/bash");
        bash.env_clear().env("PATH", "/none").env("BASH_FUNC_command_not_found_handle%%", trap);
        bash.args(["-c", &source]).current_dir(&folder).stdin(std::process::Stdio::null()).output().unwrap();
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0, "{source:?}");
    }
    assert!(passed > 50, "only {passed} scripts were run");
}
