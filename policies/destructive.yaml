# Commands that do what cannot be taken back. The hook asks about these, and lets any other command run.
# destructive.examples has examples, which the tests hold against this file.
#
# A form is `PROGRAM SUBCOMMAND... + ONE OF THESE ! NONE OF THESE`. Case does not count, `*` stands for any text, and `|`
# separates choices. After `+` and `!`, `-r` is also found in `-rf` and `--force` in `--forc`; `=-r` is only that very word.
# `remote` marks what acts on another computer or a server, which asks even in the sandbox if that has a network.
groups:
  - kind: delete
    does: deletes files
    forms:
      - rm|grm|rmdir|unlink|shred|srm|wipe|rimraf|del|del-cli|erase|rd|sdelete|rmtree|deltree|trash-empty|trash-rm
      - remove-item ! env:* alias:* variable:* function:*
      - dvc gc
      - clear-recyclebin|sfill|rmvirtualenv|rmlint.sh|dirs_cleaner|virt-sysprep|k3s-uninstall.sh
      - trash|trash-put|rip|gomi|clear-content|tmpwatch|tmpreaper|pg_archivecleanup + * ! --list* list =-s
      - bleachbit* + -c -s -w --clean --shred --wipe* ! --preview
      - ri + =-r* =-fo*
      - "*::delete|.delete"
      - tarsnap + -d
      - btrfs su* d*
      - nix-collect-garbage + -d --delete*
      - gio + trash remove ! --list --restore
      - find|gfind|bfs + =-delete
      - rsync + --del* --remove-s* ! -n
      - "*awk + *system(\"rm*"
      - robocopy + /mir /purge
      - tar|gtar|bsdtar + --remove-files --delete --recursive-unlink
      - zip + -d --delete
      - 7z* d
      - fdupes|jdupes + -d --delete
      - rdfind + =-deleteduplicates
      - rmlint + sh:*
      - clamscan|clamdscan|systemd-tmpfiles + --remove --purge
      - gphoto2 + -D -d --delete*
      - transmission-remote + =-rad --remove-and-delete
      - cipher + /w*
      - cleanmgr + /verylowdisk /autoclean /sagerun*
      - exiftool + =-overwrite_original* =-delete_original*
      - mat2 + --inplace
      - exiv2 + =-d rm
      - jhead + =-purejpg =-de
      - crontab|scrontab + -r
      - atrm|lprm|cancel|ipcrm
      - journalctl + --vacuum-*
      - history + -c
      - clear-history|clear-eventlog|postsuper
      - ipython history clear
      - exim + =-mrm
      - wevtutil cl|clear-log
  - kind: overwrite
    does: overwrites a file or a disk
    forms:
      - truncate ! =+* =-s+*
      - dd|dcfldd|dc3dd + of=* ! of=/dev/null of=/dev/stdout
      - cp|cat|mv + /dev/sd* /dev/nvme* /dev/mmcblk* /dev/disk* ! =-n
      - tee + /dev/sd* /dev/nvme* /dev/mmcblk* /dev/disk*
      - cp|mv + /dev/null
      - sqlite3 + .restore*
      - ddrescue + -f --force
      - partclone* + -r --restore*
      - e2image + -I
      - e2undo ! -n -h
      - crontab + * ! -l -e -r -T -V
      - qmrestore|vgcfgrestore ! -l --list
  - kind: format
    does: formats, partitions or flashes a device
    forms:
      - mkfs*|mke2fs|mkswap|mkntfs|mkdosfs|mkexfatfs|newfs*|blkdiscard|nwipe|scrub|pvcreate|format-volume|clear-disk|initialize-disk|fdformat|ufiformat|sg_format|woeusb*|ventoy*|f3fix|caligula|rpi-imager|nandwrite|flash_erase + * ! =-v =-l
      - format + *:* /fs*
      - f3probe + -n --destructive
      - cdrecord|wodim|growisofs|xorrecord + *.iso *.wav *.cdaudio blank=*
      - drutil burn|erase
      - cfdisk + -z
      - btrfs d* rem*|del*
      - wipefs + -a -o --all --offset ! -n
      - sgdisk + -Z -z -d -o -n -l -t -R --zap* --delete --clear --new --load-backup
      - sfdisk + /dev/* ! -d -l -F -V -J -s -g --dump --list* --verify --json --backup*
      - bcachefs format
      - fdisk|gdisk + /dev/* ! -l -x -s --list*
      - diskpart
      - parted + mklabel mktable mkpart rm resizepart
      - diskutil + erase* zerodisk randomdisk secureerase partitiondisk reformat delete*
      - cryptsetup + luksformat erase lukserase luksremovekey lukskillslot reencrypt
      - lvremove|vgremove|pvremove|lvreduce
      - mdadm + --create --zero-superblock -C
      - zpool create|labelclear
      - nvme format|sanitize
      - hdparm + --security-erase* --write-sector --trim-sector*
      - badblocks + -w
      - fastboot flash*|erase|format|update
      - flashrom + -w -E --write --erase
      - esptool* + write_flash write-flash erase*
      - avrdude + *:w:* -e
      - minipro + -E -w
      - rkdeveloptool wl|wlx|ef
      - nvram + -c -d
      - efibootmgr + -B
      - dfu-util + -D --download
      - st-flash|picotool|nrfjprog|heimdall|idevicerestore|qmk|espflash|probe-rs|bmaptool + write flash load erase* --erase* --program copy
      - asr + restore
  - kind: discard
    does: throws away changes that are not committed
    forms:
      - git reset + --hard --merge
      - git checkout + -- . :* -f -p --force --patch --ours --theirs --pathspec-from-file
      - git restore ! -S --staged
      - git restore + -W --worktree
      - git switch + -f --force --discard-changes
      - git clean ! -n
      - git rm ! --cached -n
      - git stash drop|clear
      - git worktree|submodule|checkout-index + -f --force ! add
      - git read-tree + -u --reset
      - git clear*|obliterate|reset-file|undo|delete-*|unpublish|sync
      - hg|svn|bzr|fossil|p4|sl revert|purge|strip|clean|rollback|obliterate
      - hg update|up + -C --clean
      - git mv + -f --force
      - jj abandon|restore
      - jj op abandon|restore
      - dolt + --hard -D
  - kind: delete
    does: deletes history that only git had
    forms:
      - git branch + -D
      - git branch + -f --force -M ! -m
      - git tag + -d --delete
      - jj b|bookmark|tag d|delete
      - git update-ref|replace + -d
      - git reflog expire|delete|drop
      - git prune|filter-*|filter-repo
      - git gc + --prune
      - git notes|lfs|annex remove|prune|drop
      - git lfs migrate import|export
      - git-filter-repo|bfg
  - kind: overwrite
    does: overwrites or deletes history on the remote
    remote: true
    forms:
      - git push + -f --force* --mirror +* -d --delete --prune :* ! -n
  - kind: send
    does: publishes
    remote: true
    forms:
      - git push|send-email|send-pack|publish|release ! -n
      - git magic + -p
      - git svn|p4|subtree|lfs|bug dcommit|submit|push
      - svn commit|ci
      - npm|pnpm|yarn|bun|cargo|gem|nuget|poetry|uv|hatch|flit|pdm|rye|maturin|twine|deno|jsr|lerna|vsce|ovsx|changeset|choco|cabal|stack|luarocks|conan|mix|dart|flutter|pod|helm + publish unpublish yank upload push hex.publish deprecate ! run install add remove =-n
      - dotnet nuget push|delete
      - npm|pnpm|yarn|bun + deploy deploy:* release publish:* ! install add i remove --prod
      - semantic-release|release-it|np ! -d --preview
      - cargo release + -x --execute
      - setup.py + upload
      - rake release*
      - mvn|mvnw|lein + deploy release:perform
      - gradle|gradlew|sbt + publish* *:publish* ! *local
      - gh|glab release create|upload
      - gh|glab pr|mr merge
      - gh|glab gist|snippet create|new
      - gt + submit
      - hub create|release ! show download
      - gh repo create|edit + --public public --visibility=public
      - gh repo archive|rename
      - pio pkg publish|unpublish
      - ffsend|asciinema|ia|picgo|knife|berks|rekor-cli|terminalizer|hw-probe + upload u share =-upload
      - transfersh|aurpublish|surge + * ! list login logout whoami token
      - ko build|apply|resolve ! -L --local --push=false
      - crane append|mutate|rebase|flatten ! -o
      - truffle migrate
      - forge + --broadcast
      - cast send
      - arc land
      - git flow * publish
      - vercel|netlify|now + --prod ! build
      - railway up
      - hf|huggingface-cli upload*
      - crane|gcrane|skopeo|oras cp|copy|sync ! dir:* oci:* docker-archive:* containers-storage:*
      - docker|podman + --push
      - dput
      - goreleaser release ! --snapshot
  - kind: delete
    does: deletes from a database
    remote: true
    forms:
      - dropdb|dropuser|pg_dropcluster|pg_resetwal ! -n -V
      - pg_restore + -c --clean
      - mongorestore|mongoimport + --drop
      - mysqladmin|mariadb-admin + drop
      - redis-cli|valkey-cli|keydb-cli + flushall flushdb del unlink nosave ! get
      - mongo|mongosh + *.drop* *.deletemany* *.deleteone* *.remove(* *.updatemany*
      - prisma migrate reset
      - prisma db push + --force-reset --accept-data-loss
      - drizzle-kit drop
      - drizzle-kit push + --force
      - alembic downgrade ! --sql
      - flask db downgrade
      - manage.py|django-admin flush|reset_db|reset_schema
      - manage.py|django-admin migrate + zero
      - rails|rake + db:drop* db:reset db:purge* db:rollback* db:schema:load* db:migrate:reset db:migrate:down* db:migrate:redo* db:truncate_all db:seed:replant
      - artisan + migrate:fresh migrate:reset migrate:refresh migrate:rollback db:wipe
      - console|symfony + doctrine:*:drop doctrine:fixtures:load
      - mix + ecto.drop ecto.reset ecto.rollback
      - sequelize*|typeorm*|knex|mikro-orm + *:undo* *:drop *:revert *:rollback *:down *:fresh
      - flyway clean|undo
      - mvn|mvnw|gradle|gradlew + *flyway*clean *flyway*undo *dropall liquibase*rollback
      - npm|pnpm|yarn|bun|composer + *db:reset *db:drop *db:wipe *migrate:reset *:rollback *migrate:down *migrate:undo*
      - cargo sqlx + drop reset revert
      - liquibase + dropall drop-all rollback* ! *sql
      - goose|migrate|dbmate|sqlx|diesel|sqitch|atlas|supabase|sea-orm-cli + down down-to drop reset revert redo rollback fresh refresh clean
      - dotnet ef database drop
      - dotnet ef database update 0
      - dbt + --full-refresh
      - cradle sql|elastic flush
      - wp db|site reset|drop|clean|empty
      - drush sql-drop|sql:drop|site-install|si
      - heroku pg:reset|pg:copy|pg:push|pg:backups:restore
      - kafka-topics*|kafka-consumer-groups*|kafka-delete-records* + --delete* --execute --offset-json-file
  - kind: delete
    does: deletes containers or their data
    remote: true
    forms:
      - docker|podman|nerdctl|buildah|crictl rm|rmi|rmp
      - docker|podman|nerdctl compose down + -v --volumes --rmi
      - docker-compose|podman-compose down + -v --volumes --rmi
      - docker|podman system|machine reset
      - docker swarm leave
      - docker|podman kill + $(* `* {}
      - toolbox|distrobox rm|rmi
      - qm|pct des*|ro*|del*
      - qm di* u*
      - pvesm|pveam|pvecm|pveum f|free|r|d
      - devpod up + --reset
      - nextflow clean + =-f =-force
      - wsl + --unregister
      - virsh undefine|*-undefine|snapshot-revert
      - vboxmanage unregistervm|closemedium + --delete
  - kind: delete
    does: deletes from a cluster
    remote: true
    forms:
      - kubectl|oc|k|microk8s delete|drain
      - kubectl|oc|k replace|apply + --force --prune
      - helm uninstall|un|delete|del|rollback
      - kubectl|oc|k rollout undo
      - kubeadm reset
      - helm upgrade + --force --force-replace
      - flux|istioctl|linkerd|velero|cilium uninstall
      - argocd + --prune
      - kompose|tilt down
  - kind: delete
    does: changes or destroys infrastructure
    remote: true
    forms:
      - terraform|tofu|terragrunt|terramate apply|destroy|force-unlock
      - terragrunt run|run-all apply|destroy
      - terraform|tofu|terragrunt state|workspace rm|push|delete
      - az deployment + complete ! what-if validate
      - ansible + *state=absent* ! --check -C
      - pulumi up|update|destroy|down
      - cdk|cdktf|sam|serverless|sls|sst deploy|destroy|remove|delete
  - kind: delete
    does: deletes from a cloud
    remote: true
    forms:
      - aws|gsutil|gcloud|az|azcopy|bq|s3cmd|s5cmd|mc|rclone|oci|doctl|hcloud + rm rb del delete delete-* batch-delete* terminate* purge* destroy remove deregister-* schedule-key-deletion deletefile rmdir* ! help config configure alias extension components plugin list* ls describe* get*
      - aws|gcloud|s3cmd|azcopy|mc + --delete* --remove ! create* modify*
      - aws + release-address close-account disable-key leave-organization *"delete"*
      - vault secrets|auth disable
      - gsutil rsync + -d
      - rclone sync|bisync|dedupe|cleanup
      - doctl * * d
      - cli53 rd|rrdelete|rrpurge
      - glab release delete
      - curl|wget + delete */_delete_by_query* =-xdelete =--request=delete =--method=delete
      - http|https|xh|curlie delete
      - gh|glab api + delete =-xdelete =--method=delete
      - invoke-restmethod|invoke-webrequest|irm|iwr + delete
  - kind: access
    does: changes a password, a firewall, or the permissions of a whole tree
    forms:
      - chmod|chown|chgrp|setfacl|chattr + -R --recursive {} $(find* `find*
      - icacls|takeown + /t /r
      - passwd|chpasswd|smbpasswd ! -S --status -a
      - pveum pa*
      - ykman * access change*
      - pwpolicy + =-setpassword
      - iptables|ip6tables + -F --flush
      - nft flush
      - ufw reset
      - keytool + =-storepasswd =-keypasswd =-delete
  - kind: delete
    does: deletes an account, a key or a setting of the system
    forms:
      - userdel|deluser|groupdel|delgroup
      - net user + /delete
      - htpasswd|mosquitto_passwd + -D
      - pdbedit + -x
      - pveum u* d*
      - keybase deprovision
      - regedit + -D
      - gpg|gpg2 + --delete-secret* --delete-key*
      - reg delete
      - npm team|org|owner|access|token rm|destroy|revoke
      - cmdkey + /delete*
      - secret-tool clear
      - security delete-*
      - ssh-keygen + -p
  - kind: unknown
    does: hides what it runs
    forms:
      - powershell|pwsh + =-e =-ec =-enc*
  - kind: system
    does: shuts the computer down, or ends processes wholesale
    forms:
      - shutdown ! -c /a /h
      - poweroff|reboot|halt|stop-computer|restart-computer
      - systemctl|loginctl poweroff|reboot|halt|kexec|soft-reboot|terminate-*|kill-*
      - init|telinit 0|6
      - qm|pct shu*|reb*
      - adb|fastboot reboot
      - wsl + --shutdown
      - logoff
      - dnf* system-upgrade|offline reboot
      - killall|killall5|pkill|skill|slay ! =-l =--list =-0 =-hup =-usr* =-10 =-12 =-stop =-cont =-sigusr*
      - kill + $(* `* {} ! =-0 =-l =-hup =-usr*
      - kill -9|-kill|-term|-15|-- -1
      - taskkill + /im
      - stop-process + =-name
      - fuser + -k

# In any other program, these subcommands and long options ask. `:` and `_` in one count as `-`.
verbs:
  delete: delete del rm remove destroy purge prune drop erase wipe nuke obliterate expunge terminate teardown forget unpublish
    delete-* *-delete destroy-* *-destroy drop-* *-drop purge-* *-purge prune-* erase-* wipe-* *-wipe remove-* *-remove *-rm *-del
    terminate-* deleteall deletevm deletevolume deletesnapshot deletelocalsnapshots *-delete-* deluser userdel rm-* deprovision
  discard: rollback revert *factory-reset *-rollback restore *-restore reset pg-reset db-reset
  format: flash
  access: revoke revoke-* passwd change-password *reset-*password
  system: reboot shutdown poweroff
  send: publish push publish-* *-push deploy deploy-* gh-deploy
options:
  delete: delete delete-* destroy destroy-* erase erase-* wipe wipe-* purge drop-* shred
  discard: restore rollback factory-reset

# Unless they are about one of these, which is easily set up again.
replaceable: addon addons alias aliases auth cache capability channel completion component components config context dependency
  env ext extension extensions help hook label labels link mcp migrate module modules package packages path pin pkg platform plugin
  plugins preset profile remote repositories route rule setting settings shortcut source tag tags target theme toolchain var variable watch

# What follows one of these is a name, and no verb.
before_names: add build can-i check checkout create describe describe-* g generate get init inspect install lint list list-* logs
  ls make makemigrations new open restart revision search setup show start stop test up view wait *:make

# Before one of these, a word such as `deploy` or `restore` is a noun.
lookups: describe describe-* get get-* history list list-* logs ls show status

# These take no subcommand, or only remove what can be installed again.
verbless: abroot ack act adb ag alias ansible-playbook apk apt* arp arptables asdf autojump awk awww bat bazel black bluetoothctl
  bob bootc brctl brew bun bundle cabal cargo cd choco cliphist code composer conan conda cp curl dart dconf defaults dkms dnf*
  dotnet dpkg* eim emacs emerge eopkg eselect eslint export eza fastboot fd fdfind fdroidcl firewall-cmd fisher flatpak flutter
  fnm fvm gawk gem getent gifsicle git go gradle gradlew gsettings guix gup helm home-manager hostess hyprctl hyprpm ignite ip
  ip6tables ipset iptables* iw j jest k kubectl kwriteconfig* last launchctl ln luarocks makoctl mamba micromamba mise mkdir meson
  mocha modprobe module mv mvn mypy mysides n nala nano netsh nft nh nitrogen nix* npm nrm nuget nvim nvm nvs nx oc omf opam
  openssl opkg pacman* pamac paru pdm phive phpunit pie pip* pixi pkg* pm2 pnpm poetry port prettier prisma pueue pushd pyenv
  pylint pytest quilt qutebrowser rbenv rc-update remove-item route rpm* rspec rsync rustup rvm scoop screen sdk sed shellcheck skills snap
  source stack swupd systemctl systemd-inhibit tar tc tee terraform terragrunt tldr tlmgr tofu touch tput tr trash-restore turbo
  uci ufw unopkg unset update-* urpm* uv vcpkg vi vim vitest volta vso wget winget xauth xbps-* xdg-* yamllint yarn yay yum* zip
  zoxide zypper *-nodeversion .

# With one of these, nothing is done.
trials: --help -help -? --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true -whatif /? --what-if --pretend --simulate

# `find` may delete what has exactly one of these names.
litter: __pycache__ *.pyc *.pyo *.egg-info .pytest_cache .mypy_cache .ruff_cache .DS_Store

# The hook refuses these outright.
bypasses:
  is for the person to run:
    - deskgate approve|resume|allow|recover|install|panel|secret|undo|serve ! --help --dry-run
    - deskgate policy accept
    - deskgate mcp trust|login|import
    - deskgate queue + --watch
  sends input to the desktop:
    - xdotool + - 
    - xdotool + =- key* type click mouse* exec
    - ydotool|wtype|xte|dotool|dotoolc|cliclick|xvkbd|wlrctl|kdotool|xmacroplay|cnee|evemu-event|evemu-play|xsendkey|autohotkey*|nircmd ! --help
    - swaymsg + seat *cursor*
    - gdbus|busctl|dbus-send|qdbus* + *RemoteDesktop*
    - osascript + *keystroke* *key*code* *click*

# After these comes another command, as words or as one text.
carriers:
  - uv|poetry|pdm|pipenv|hatch|rye|pipx|conda|mamba|pixi|yarn|pnpm|bun|heroku|railway|doppler|op|mise|devbox run|exec|dlx|x
  - npm|bundle|asdf|rbenv|direnv|aws-vault exec|x
  - docker|podman|nerdctl|kubectl|oc|lxc|incus|docker-compose exec|run
  - docker|podman compose exec|run
  - adb|vagrant|fly shell|ssh
  - gcloud compute ssh
  - git submodule foreach
  - npx|bunx|pnpx|uvx|yarn|pnpm|php|python*|ruby|node|dotenv|ssh|parallel|flock|chroot|nsenter|unshare|runuser|pkexec|run0|gosu|strace|script|expect|tmux|screen|wsl|forfiles|entr|chronic|unbuffer|xvfb-run|sshpass|fd|fdfind|ansible|csh|tcsh|fish|nu

# Their arguments and their input are read as SQL.
databases: psql pgcli mysql mysqlsh mariadb mycli sqlite3 sqlite litecli duckdb sqlcmd sqlplus cqlsh clickhouse* cockroach usql snowsql snow bq
  trino presto hive beeline spark-sql cypher-shell influx turso wrangler isql sqlite-utils manage.py prisma invoke-sqlcmd aws

# Their short programs are read for these calls, for commands and for SQL.
interpreters: python python2* python3* py pypy* node nodejs deno bun ruby perl php tsx ts-node lua rscript julia rails manage.py artisan
calls:
  delete: rmtree( os.remove( '').remove( fromosimportremove '').truncate( os.unlink( .unlink( os.rmdir( .rmdir( removedirs( os.truncate( rmSync( unlinkSync( rmdirSync( fs.rm(
    promises.rm( ).rm( rm('',{ rimraf Deno.remove FileUtils.rm FileUtils.remove File.delete File.unlink remove_tree( unlink( unlink'' unlink$ unlinkglob unlink@ .drop_all(
    .deleteMany( .delete_many( .dropDatabase( .drop_database( .destroy_all .delete_all .delete() ->delete() ::truncate( .flushall( .flushdb(
    .delete_bucket( .delete_object requests.delete( .terminate_instances(
input_calls: pyautogui pynput xtest. XTest robotjs SendKeys uinput

# These only look, unless a form in shell.yaml says otherwise. The `observe` profile lets them run.
readers: "[ basename cat cd cmp column comm cut date df diff dirname du echo egrep false fgrep file find grep head hexdump id jq less ls
  man md5sum nl od printf ps pwd readlink realpath rg sed sha*sum sort stat strings tail test tr tree true type uname uniq wc which whoami"
reading:
  - git status|log|diff|show|blame|grep|ls-files|rev-parse|describe|shortlog

# These open none of the files that they are given.
listers: "[ basename cd dirname du find ls readlink realpath stat test tree"
