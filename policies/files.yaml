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
  .mcp.json, mcp.json, mcp_config.json, .claude.json, .claude/settings*.json, .claude/hooks, claude_desktop_config.json,
  .codex/config.toml, .gemini/settings.json, .hermes/config.yaml, .cursor/hooks.json, gateway.config.json,
  .vscode/tasks.json, .vscode/settings.json, .vscode/launch.json, Code/User/settings.json, .devcontainer,
]

# Moving something here is deleting it.
trash: [.Trash, .Trash-*, .Trashes, .local/share/Trash, $Recycle.Bin]
