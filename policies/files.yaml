# Files that ask even inside a root. A pattern matches at any depth and in any case, and a folder stands for all in it.

# Keys and credentials. Reading or changing one is `access`, and commands do not see them.
secret: [
  .env, .env.*, "*.env", .dev.vars,
  .ssh, .gnupg, .password-store, .pki, id_rsa*, id_dsa*, id_ecdsa*, id_ed25519*, ssh_host_*_key,
  "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.keychain-db", "*.tfstate", "*.tfvars",
  .aws, .azure, .kube, .docker/config.json, .config/gcloud, .config/gh, .config/rclone, .config/op, .vault-token,
  .netrc, _netrc, .git-credentials, .npmrc, .pypirc, .pgpass, .my.cnf, .s3cfg, .boto, .htpasswd, .m2/settings.xml,
  .cargo/credentials*, .gem/credentials, credentials.json, .credentials.json, client_secret*.json,
  service-account*.json, secrets.json, secrets.yaml, secrets.yml, secrets.toml, .secrets,
  .codex/auth.json, .gemini/oauth_creds.json, .hermes/auth.json, .huggingface/token, .cache/huggingface/token,
  Local/hermes/auth.json, opencode/auth.json, .qwen/oauth_creds.json, .config/github-copilot,
  .Xauthority, .ICEauthority, .bash_history, .zsh_history, .python_history, .psql_history, .mysql_history,
  .local/share/keyrings, .local/share/kwalletd, .mozilla, .thunderbird, .config/google-chrome, .config/chromium,
  .config/BraveSoftware, .config/microsoft-edge, Library/Keychains, Library/Cookies, "User Data/*/Login Data*",
  Microsoft/Credentials, Microsoft/Protect, Mozilla/Firefox, Firefox/Profiles, ConsoleHost_history.txt,
  etc/shadow*, etc/gshadow*, etc/ssl/private,
]

# These only look like it.
not_secret: [.env.example, .env.sample, .env.template, .env.dist, example.env, sample.env, "id_*.pub", cacert.pem]

# What runs without being started. Changing one is `execute`; reading it is ordinary.
runs: [
  .profile, .bashrc, .bashrc.d, .bash_profile, .bash_login, .bash_logout, .bash_aliases, .zshrc, .zshenv, .zprofile,
  .zlogin, .zlogout, .cshrc, .tcshrc, .kshrc, .config/fish, .config/nushell, .pam_environment, .config/environment.d,
  .xinitrc, .xprofile, .xsession, .xsessionrc, .envrc, .inputrc, .tmux.conf, .vimrc, .config/nvim, .emacs, .emacs.d,
  "*profile.ps1", .config/autostart, .config/systemd, .local/share/systemd, .local/share/applications, .local/bin,
  Library/LaunchAgents, Start Menu/Programs/Startup, crontab, crontabs, etc/cron*, etc/profile.d, etc/systemd,
  .git/hooks, .git/config, .git/config.worktree, .git/commondir, .git/modules/**/hooks, .git/modules/**/config,
  .gitconfig, .config/git, .githooks, .husky, .pre-commit-config.yaml, lefthook.yml, .hg/hgrc, .github/workflows,
  .cargo/config, .cargo/config.toml, sitecustomize.py, usercustomize.py, "site-packages/*.pth",
  .vscode/tasks.json, .vscode/settings.json, .vscode/launch.json, "*.code-workspace", "Code*/User/settings.json",
  Cursor/User/settings.json, .zed/settings.json, .zed/tasks.json, .config/zed, .devcontainer, .github/actions,
  # The servers, hooks, plugins and permissions of agents. Their skills and subagents can declare those too.
  .mcp.json, mcp.json, mcp_config.json, mcp-config.json, "*mcp_settings.json", gateway.config.json, hooks/hooks.json,
  .claude.json, .claude/settings*.json, .claude/hooks, .claude/plugins, .claude/agents, .claude/skills, .claude/commands,
  .claude-plugin, managed-settings.json, managed-settings.d, managed-mcp.json, claude_desktop_config.json,
  ".codex/*.toml", .codex/hooks*, .codex/rules, .codex/plugins, .codex/agents, .codex-plugin, .agents/plugins, etc/codex,
  .gemini/settings.json, .gemini/policies, .gemini/hooks, .gemini/extensions, .gemini/agents, .gemini/commands,
  .gemini/trusted*.json, .gemini/sandbox*, gemini-extension.json, etc/gemini-cli, .qwen/settings.json, .qwen/extensions,
  .hermes/config.yaml, .hermes/*hooks*, .hermes/plugins, .hermes/cron, .hermes/profiles,
  Local/hermes/config.yaml, Local/hermes/*hooks*, Local/hermes/plugins, Local/hermes/cron, Local/hermes/profiles,
  opencode.json, opencode.jsonc, .opencode, .config/opencode,
  .github/hooks, .github/agents, .github/copilot, .copilot/config.json, .copilot/settings.json, .copilot/hooks, .copilot/*plugins,
  .cursor/hooks*, .cursor/cli*.json, .cursor/environment.json, .cursor/permissions.json, .cursor/sandbox.json,
  .cursor/worktrees.json, .cursor/plugins, .windsurf/hooks*, windsurf/hooks.json, .clinerules/hooks, Cline/Hooks,
  .kiro/hooks, .kiro/agents, .kiro/settings, ".amazonq/*agents", .amazonq/default.json, .continue/config.*, .continue/mcpServers,
  .factory/settings*.json, .factory/hooks*, .augment/settings*.json, .amp/settings.json, .amp/plugins, .config/amp,
  .config/goose, crush.json, .crush.json, .aider.conf.yml, .openhands/hooks*, .openhands/setup.sh, .pi/**/extensions,
]

# Moving something here is deleting it.
trash: [.Trash, .Trash-*, .Trashes, .local/share/Trash, $Recycle.Bin]

# The rest is for what a sandboxed program does, when that is judged by its effect.

# These lie among files that run, and do not.
inert: [".git/hooks/*.sample", ".git/modules/**/hooks/*.sample"]

# These run only after a push, which asks. So git may change them when it goes to another commit.
once_pushed: [.github/workflows, .github/actions]

# Other people's packages. Nothing in them asks for being a key or for running on its own.
installed: [node_modules, site-packages]

# The same holds in these if git ignores them. What is ignored in either list is kept only while there is room for it.
built: [.cache, .gradle, .mypy_cache, .next, .nox, .nuxt, .pytest_cache, .ruff_cache, .tox, .venv, __pycache__, _build,
        build, dist, obj, out, target, venv]

# git may set these in a repository's config without a question.
plain_git_keys: [branch.description, branch.merge, branch.pushremote, branch.rebase, branch.remote, core.autocrlf, core.bare,
                 core.filemode, core.ignorecase, core.logallrefupdates, core.repositoryformatversion, core.symlinks,
                 extensions.objectformat, init.defaultbranch, pull.ff, pull.rebase, push.default, remote.fetch,
                 remote.tagopt, remote.url, submodule.active, submodule.url, user.email, user.name,
                 commit.gpgsign, core.sparsecheckout, core.sparsecheckoutcone, extensions.worktreeconfig, fetch.prune,
                 merge.conflictstyle, merge.ff, push.autosetupremote, rebase.autosquash, rebase.autostash, rerere.enabled]
