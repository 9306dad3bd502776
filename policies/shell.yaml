# What deskgate knows about commands.

# Forms that a card names. `command` is the program and its subcommands, and one of `with`, if given, has to follow:
# `-r` is also found in `-rf`, `--force` in `--forc` and `--force=yes`, `*` stands for any text, and `|` in `command` separates
# choices. A rule lowers a
# form only if it names the kind, or the command up to the word that makes the form. `operands` makes a form of a command
# that is given so many files.
forms:
  - {command: [rm], kind: delete, does: deletes files}
  - {command: [rmdir], kind: delete, does: deletes folders}
  - {command: [unlink], kind: delete, does: deletes a file}
  - {command: [shred], kind: delete, does: destroys files for good}
  - {command: [trash*], kind: delete, does: moves files to the trash}
  - {command: [gio], with: [trash, remove], kind: delete, does: deletes files}
  - {command: [find], with: [-delete], kind: delete, does: deletes what it finds}
  - {command: [find], with: [-fprint*, -fls], kind: overwrite, does: writes to a file}
  - {command: [rsync], with: [--del*, --remove-source-files], kind: delete, does: deletes files}
  - {command: [rsync], with: [-e, --rsh], kind: execute, does: runs another program}
  - {command: ["*tar"], with: [--remove-files, --delete, --recursive-unlink], kind: delete, does: deletes files}
  - {command: ["*tar"], with: [-I, -F, --to-command, --checkpoint-action, --use-compress-program, --info-script,
                               --new-volume-script, --rsh-command, --rmt-command], kind: execute, does: runs another program}
  - {command: ["*tar"], with: [-x, --extract, --get], kind: overwrite, does: replaces the files that it unpacks}
  - {command: ["*tar"], with: [-c, -r, -u, -A, -g, --create, --append, --update, --catenate, --concatenate, --index-file,
                               "-*listed*", --volno-file], kind: overwrite, does: writes to a file}
  - {command: [unzip], with: [-o], kind: overwrite, does: replaces the files that it unpacks}
  - {command: [7z*], with: [-y, -aoa, -sdel], kind: overwrite, does: replaces or deletes files}
  - {command: [zip], with: [-m, -d, --move, --delete], kind: delete, does: deletes files}
  - {command: [zip], with: [-T, --unzip-command], kind: execute, does: can run another program}
  - {command: [gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|unzstd], with: [-f, --force], kind: overwrite, does: can replace a file}
  - {command: [truncate], kind: overwrite, does: cuts files short}
  - {command: [dd], with: [of=*], kind: overwrite, does: overwrites a file or a disk}
  - {command: [sed|gsed|perl|ruby|yq], with: [-i, --in-place, --inplace], kind: overwrite, does: changes files in place}
  - {command: [sed|gsed], with: [-f, --file], kind: execute, does: runs a script that has not been read}
  - {command: [sort|shuf|iconv|base64|sdiff|tree|info|xmllint|strace|ltrace], with: [-o, --output], kind: overwrite, does: writes to a file}
  - {command: [time], with: [-o, --output], leading: true, kind: overwrite, does: writes to a file}
  - {command: [uniq|xxd|pdftotext], operands: 2, kind: overwrite, does: writes to its second file}
  - {command: [less], with: [-o, -O, --log-file, --LOG-FILE], kind: overwrite, does: writes to a file}
  - {command: [openssl], with: [-out, -keyout], kind: overwrite, does: writes to a file}
  - {command: [history], with: [-w, -a], kind: overwrite, does: writes to a file}
  - {command: [curl], with: [-O, -K, --remote-name*, --config], kind: overwrite, does: can replace a file}
  - {command: [ag|ack|bat|batcat|man|split|sdiff], with: [--pager, --html, --filter, --diff-program], kind: execute, does: runs another program}
  - {command: [man], with: [-P, -H], kind: execute, does: runs another program}
  - {command: [sort], with: [--compress-program], kind: execute, does: runs another program}
  - {command: [rg], with: [--pre, --hostname-bin], kind: execute, does: runs another program}
  - {command: [fd*], with: [-x, -X, --exec*], kind: execute, does: runs another program}
  - {command: ["*awk"], with: ["*system*", "*print*|*", "*|*getline*", "*print*>*", "*@include*", "*@load*"], kind: execute, does: may run programs or write files}
  - {command: ["*awk"], with: [-f, -E, -i, -l, -W, --file, --exec, --include, --load], leading: true, kind: execute, does: runs a script that has not been read}
  - {command: ["*awk"], with: [-d, -o, -p, --dump-variables, --pretty-print, --profile], leading: true, kind: overwrite, does: writes to a file}
  - {command: [set], with: [-a, -k, allexport, keyword], kind: execute, does: passes variables on to commands}
  - {command: [hash|enable|mapfile|readarray], with: [-p, -f, -C], kind: execute, does: can change what a command runs}
  - {command: [printf], with: [-v], leading: true, kind: execute, does: sets a variable}
  - {command: [test], with: [-v], kind: execute, does: can run what is in a variable's name}
  - {command: ["["], with: [-v], kind: execute, does: can run what is in a variable's name}
  - {command: [mkfs*], kind: format, does: formats a disk}
  - {command: [mkswap], kind: format, does: formats a disk}
  - {command: [wipefs], kind: format, does: wipes a disk}
  - {command: ["*fdisk"], kind: format, does: changes partitions}
  - {command: [parted], kind: format, does: changes partitions}
  - {command: [git], with: [--output], kind: overwrite, does: writes to a file}
  - {command: [git], with: [--upload-pack, --receive-pack, --exec, --exec-path, --open-files-in-pager], kind: execute, does: can run another program}
  - {command: [git], with: [-c, --config-env], leading: true, kind: execute, does: can run another program}
  - {command: [git, config], kind: execute, does: can change what git runs}
  - {command: [git, remote], with: [add, set-url, rename, remove, rm], kind: execute, does: changes git's config}
  - {command: [git, branch], with: [-u, -m, -M, --set-upstream-to], kind: execute, does: changes git's config}
  - {command: [git, grep], with: [-O], kind: execute, does: runs another program}
  - {command: [git, rebase], with: [-x], kind: execute, does: runs another program}
  - {command: [git, difftool|mergetool|merge-index|for-each-repo|hook|instaweb|web--browse], kind: execute, does: runs another program}
  - {command: [git, bisect|submodule], with: [run, foreach], kind: execute, does: runs another program}
  - {command: [git, clone|init], with: [-c, -u, --config, --template], kind: execute, does: can run another program}
  - {command: [git, archive|index-pack|mailsplit], with: [-o], kind: overwrite, does: writes to a file}
  - {command: [git, bundle|interpret-trailers|fast-export], with: [create, --in-place, --export-marks], kind: overwrite, does: writes to a file}
  - {command: [git, merge-file|merge-one-file], kind: overwrite, does: overwrites a file}
  - {command: [git, mv], with: [-f, --force], kind: overwrite, does: can replace a file}
  - {command: [git, update-ref|fast-import], kind: overwrite, does: can move or delete a branch}
  - {command: [git, branch|tag|fetch|pull|replace|notes], with: [-f, --force, +*], kind: overwrite, does: can replace a branch or a tag}
  - {command: [git, branch|switch], with: [-C, --force-create], kind: overwrite, does: can replace a branch}
  - {command: [git, checkout|worktree], with: [-B], kind: overwrite, does: can replace a branch}
  - {command: [git, read-tree], kind: discard, does: can throw away changes that are not committed}
  - {command: [git, checkout-index|submodule|worktree], with: [-f, --force], kind: discard, does: throws away changes that are not committed}
  - {command: [git, apply], with: [-R, --reverse], kind: discard, does: can throw away changes that are not committed}
  - {command: [git, merge|rebase|cherry-pick|revert|am], with: [--abort, --skip], kind: discard, does: throws away the conflicts that were resolved}
  - {command: [git, prune], kind: delete, does: deletes what only git could have restored}
  - {command: [git, gc|repack], with: [--prune, -a], kind: delete, does: deletes what only git could have restored}
  - {command: [git, notes|worktree|lfs], with: [remove, prune], kind: delete, does: deletes what git has stored}
  - {command: [git, rm], kind: delete, does: deletes files}
  - {command: [git, clean], kind: delete, does: deletes files that git does not track}
  - {command: [git, reset], with: [--hard, --merge], kind: discard, does: throws away changes that are not committed}
  - {command: [git, checkout], with: ["--", ".", ":*", -f, -p, --force, --patch, --ours, --theirs, --pathspec-from-file], kind: discard, does: throws away changes that are not committed}
  - {command: [git, switch], with: [-f, --force, --discard-changes], kind: discard, does: throws away changes that are not committed}
  - {command: [git, restore], kind: discard, does: can throw away changes that are not committed}
  - {command: [git, stash], with: [drop, clear], kind: discard, does: throws away stashed changes}
  - {command: [git, branch], with: [-d, -D, --delete], kind: delete, does: deletes a branch}
  - {command: [git, tag|replace|symbolic-ref], with: [-d, --delete], kind: delete, does: deletes a tag}
  - {command: [git, reflog], with: [expire, delete, drop], kind: delete, does: deletes history}
  - {command: [git, filter-*], kind: overwrite, does: rewrites history}
  - {command: [git, push], with: [-f, --force*, --mirror, +*], kind: overwrite, does: overwrites history on the remote}
  - {command: [git, push], with: [-d, --delete, --prune, ":*"], kind: delete, does: deletes a branch on the remote}
  - {command: [git, push|send-pack|send-email], kind: send, does: publishes commits}
  - {command: [chmod], kind: access, does: changes permissions}
  - {command: [chown], kind: access, does: changes who owns files}
  - {command: [passwd], kind: access, does: changes a password}
  - {command: [sudo], kind: system, does: runs as another user}
  - {command: [doas], kind: system, does: runs as another user}
  - {command: [su], kind: system, does: runs as another user}
  - {command: [kill], kind: system, does: ends processes}
  - {command: [killall], kind: system, does: ends processes}
  - {command: [pkill], kind: system, does: ends processes}
  - {command: [shutdown], kind: system, does: shuts the computer down}
  - {command: [poweroff], kind: system, does: shuts the computer down}
  - {command: [reboot], kind: system, does: restarts the computer}
  - {command: [systemctl], with: [stop, restart, disable, enable, mask, kill, poweroff, reboot], kind: system, does: changes services}
  - {command: [apt*], with: [install, remove, purge, autoremove, "*upgrade"], kind: system, does: installs or removes software}
  - {command: [crontab], with: [-r], kind: delete, does: deletes all scheduled jobs}
  - {command: [docker], with: [rm, rmi, prune], kind: delete, does: deletes containers or their data}
  - {command: [aws], with: [rm, rb, delete-*, terminate-*], kind: delete, does: deletes from a cloud}
  - {command: [gcloud], with: [delete, rm], kind: delete, does: deletes from a cloud}
  - {command: [az], with: [delete], kind: delete, does: deletes from a cloud}
  - {command: [gh], with: [delete], kind: delete, does: deletes from GitHub}
  - {command: [gh, "*", create|new|comment|review|upload|close|edit|transfer|set|run], kind: send, does: changes things on GitHub}
  - {command: [gh, "*", merge|sync], kind: overwrite, does: merges on GitHub}
  - {command: [gh, api], with: [-X, -f, -F, --method, --field, --raw-field, --input], kind: send, does: can change things on GitHub}
  - {command: [journalctl], with: [--vacuum-*], kind: delete, does: deletes logs}
  - {command: [kubectl], with: [delete], kind: delete, does: deletes from a cluster}
  - {command: [terraform], with: [destroy, -destroy], kind: delete, does: destroys infrastructure}
  - {command: [dropdb], kind: delete, does: deletes a database}
  - {command: [npm], with: [publish, unpublish], kind: send, does: changes a public package}
  - {command: [cargo], with: [publish, yank], kind: send, does: changes a public package}

# Programs that run their arguments as a command, which is judged too. `values` are the options that take one, and
# `skips` is how many plain arguments come before the command.
wrappers:
  builtin: {}
  busybox: {}
  command: {}
  doas: {values: [-u, -C]}
  env: {values: [-u, --unset]}
  exec: {values: [-a]}
  ionice: {values: [-c, -n]}
  nice: {values: [-n]}
  nohup: {}
  setsid: {}
  stdbuf: {values: [-i, -o, -e]}
  sudo: {values: [-u, -g, -h, -p, -C, -D, -R, -T, -U]}
  time: {values: [-f, -o]}
  timeout: {values: [-k, -s, --kill-after, --signal], skips: 1}
  watch: {values: [-n]}
  xargs: {values: [-a, -d, -E, -I, -L, -n, -P, -s]}

# After one of these, a word in quotes is a value and no option.
take_text: [-m, -am, --message, --author, --grep, -C, -name, -iname, -path]

# The letters of the options that take a value, which may follow at once.
take_values: {awk: Fv, curl: AbcDdEeFHKmoruwXxYyz, gawk: Fv, mawk: Fv, sed: ef, sort: kStTo, tar: CfTX}

# The value of one of these options is a file that is overwritten, as by `>`.
outputs:
  curl: [-o, -D, -c, --output, --dump-header, --cookie-jar, --trace, --trace-ascii, --stderr]
  wget: [-O, -o, --output-document, --output-file]

# These write to the files that they are given.
writers: [cp, install, ln, mv, tee, touch, truncate]

# After `-c`, these take a script, which is judged too.
shells: [sh, bash, dash, zsh, ksh, su]

# Setting one of these for a command does not change which programs run.
plain_variables: [CI, COLUMNS, FORCE_COLOR, LANG, LANGUAGE, LC_*, NODE_ENV, NO_COLOR, PYTHONDONTWRITEBYTECODE,
                  PYTHONUNBUFFERED, RUST_BACKTRACE, RUST_LOG, TERM, TZ]

# bash reads these itself, so they matter even if no command is given them. So does whatever is in the environment.
shell_variables: [BASH*, CDPATH, COMP*, ENV, EPOCH*, "*IGNORE", FCEDIT, FUNCNEST, GLOBSORT, HIST*, HOSTFILE, IFS, LINENO,
                  MAIL*, OLDPWD, OPT*, POSIXLY_CORRECT, PROMPT_*, PS0, PS1, PS2, PS3, PS4, PWD, "*RANDOM", SECONDS, SHELLOPTS,
                  SHLVL, TEXTDOMAIN*, TMOUT, TMPDIR]

# What a command sees of the computer besides the roots, read-only.
system: [/usr, /bin, /sbin, /lib, /lib32, /lib64, /etc, /opt, /nix/store, /var/lib/dpkg, /run/systemd/resolve/stub-resolv.conf]

# A confined app sees these too.
desktop: [/var/cache/fontconfig, /var/lib/libreoffice, /var/spool/libreoffice, /var/lib/dbus/machine-id]

# And of the home, so that git knows who commits.
home: [.gitconfig, .config/git/config, .config/git/ignore]

# Hidden wherever they would be seen. The variables are those of deskgate's own environment.
closed: [/etc/shadow, /etc/shadow-, /etc/gshadow, /etc/gshadow-, /etc/ssh, /etc/ssl/private, /run, /tmp/.X11-unix,
         $XDG_RUNTIME_DIR, $XAUTHORITY, $SSH_AUTH_SOCK]

# Folders that are not searched for secrets to hide: they are large, and hold other people's test keys.
unsearched: [node_modules, site-packages, target, vendor, objects, __pycache__, .cache, .rustup, registry, proc, sys, dev]

# These folders of the home are added if the PATH leads into them, each with those that it needs.
toolchains:
  .asdf: [.tool-versions]
  .bun: []
  .cargo: [.rustup]
  .deno: []
  .local/bin: [.local/lib, .local/pipx, .local/share/pipx, .local/share/uv]
  .local/share/mise: []
  .nvm: []
  .pyenv: []
  .rbenv: []
  .sdkman: []
  .volta: []
  go: []
  miniconda3: []
  miniforge3: []

# The variables that a child process gets, unless the config names more.
environment: [HOME, LANG, LANGUAGE, LC_*, LOGNAME, PATH, SHELL, TERM, TZ, USER, CARGO_HOME, RUSTUP_HOME, JAVA_HOME,
              PYENV_ROOT, SSL_CERT_FILE, SSL_CERT_DIR,
              # Few programs start on Windows without these.
              APPDATA, COMSPEC, HOMEDRIVE, HOMEPATH, LOCALAPPDATA, PATHEXT, PROCESSOR_ARCHITECTURE, PROGRAMDATA,
              PROGRAMFILES*, PSMODULEPATH, SYSTEMDRIVE, SYSTEMROOT, TEMP, TMP, USERNAME, USERPROFILE, WINDIR]
