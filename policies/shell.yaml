# What deskgate knows about commands.

# Forms that a card names. `command` is the program and its subcommands, and one of `with`, if given, has to follow:
# `-r` is also found in `-rf`, `--force` in `--forc` and `--force=yes`, and `*` stands for any text. A rule lowers a
# form only if it names the kind, or the command up to the word that makes the form.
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
  - {command: [tar], with: [--remove-files], kind: delete, does: deletes what it packs}
  - {command: [tar], with: [-I, --to-command, --checkpoint-action, --use-compress-program], kind: execute, does: runs another program}
  - {command: [truncate], kind: overwrite, does: cuts files short}
  - {command: [dd], with: [of=*], kind: overwrite, does: overwrites a file or a disk}
  - {command: [sed], with: [-i, --in-place], kind: overwrite, does: changes files in place}
  - {command: [perl], with: [-i], kind: overwrite, does: changes files in place}
  - {command: [sort], with: [-o, --output], kind: overwrite, does: writes to a file}
  - {command: [sort], with: [--compress-program], kind: execute, does: runs another program}
  - {command: [tree], with: [-o], kind: overwrite, does: writes to a file}
  - {command: [rg], with: [--pre, --hostname-bin], kind: execute, does: runs another program}
  - {command: [fd*], with: [-x, -X, --exec*], kind: execute, does: runs another program}
  - {command: ["*awk"], with: ["*system*", "*|*", "*print*>*"], kind: execute, does: may run programs or write files}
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
  - {command: [git, rm], kind: delete, does: deletes files}
  - {command: [git, clean], kind: delete, does: deletes files that git does not track}
  - {command: [git, reset], with: [--hard], kind: discard, does: throws away changes that are not committed}
  - {command: [git, checkout], with: ["--", ".", -f, --force], kind: discard, does: throws away changes that are not committed}
  - {command: [git, switch], with: [-f, --force, --discard-changes], kind: discard, does: throws away changes that are not committed}
  - {command: [git, restore], kind: discard, does: can throw away changes that are not committed}
  - {command: [git, stash], with: [drop, clear], kind: discard, does: throws away stashed changes}
  - {command: [git, branch], with: [-d, -D, --delete], kind: delete, does: deletes a branch}
  - {command: [git, tag], with: [-d, --delete], kind: delete, does: deletes a tag}
  - {command: [git, reflog], with: [expire, delete], kind: delete, does: deletes history}
  - {command: [git, filter-*], kind: overwrite, does: rewrites history}
  - {command: [git, push], with: [-f, --force*, --mirror, +*], kind: overwrite, does: overwrites history on the remote}
  - {command: [git, push], with: [-d, --delete, --prune, ":*"], kind: delete, does: deletes a branch on the remote}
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

# These write to the files that they are given.
writers: [cp, install, ln, mv, tee, touch, truncate]

# After `-c`, these take a script, which is judged too.
shells: [sh, bash, dash, zsh, ksh, su]

# Setting one of these for a command does not change which programs run.
plain_variables: [CI, COLUMNS, FORCE_COLOR, LANG, LANGUAGE, LC_*, NODE_ENV, NO_COLOR, PYTHONDONTWRITEBYTECODE,
                  PYTHONUNBUFFERED, RUST_BACKTRACE, RUST_LOG, TERM, TZ]

# What a command sees of the computer besides the roots, read-only.
system: [/usr, /bin, /sbin, /lib, /lib32, /lib64, /etc, /opt, /nix/store, /var/lib/dpkg, /run/systemd/resolve/stub-resolv.conf]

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
