# What deskgate knows about programs, by the name of the executable.

# Masked in pictures and absent from text, unless `apps.allow` names them.
hidden: [
  1password, authenticator, bitwarden, bitwarden-app, bitwarden-desktop, buttercup, dashlane, enpass, gcr-prompter,
  gnome-secrets, keepass, keepass2, keepassx, keepassxc, keeperpasswordmanager, keeweb, ksshaskpass, kwalletd5,
  kwalletd6, kwalletmanager5, lastpass, nordpass, pinentry, pinentry-gnome3, pinentry-gtk-2, pinentry-qt,
  polkit-gnome-authentication-agent-1, polkit-kde-authentication-agent-1, proton-pass, pwsafe, qtpass, seahorse,
  secrets, ssh-askpass,
  consent, credentialuibroker, com.apple.keychainaccess, com.apple.Passwords, SecurityAgent, com.1password.1password,
  Proton Pass, Strongbox,
]

# Shells: whatever submits or pastes a line in them is `execute`. A terminal inside another app is known by its role.
terminals: [
  alacritty, aterm, blackbox, cool-retro-term, deepin-terminal, eterm, foot, ghostty, gnome-terminal-server, guake,
  hyper, kgx, kitty, konsole, lxterminal, mate-terminal, mlterm, ptyxis, pterm, putty, qterminal, rio, roxterm, rxvt,
  sakura, st, stterm, tabby, terminator, terminology, tilda, tilix, urxvt, urxvtd, warp, wezterm-gui, xfce4-terminal,
  xterm, yakuake,
  cmd, conemu, conemu64, conhost, mintty, openconsole, powershell, powershell_ise, pwsh, windowsterminal, wsl,
  com.apple.Terminal, com.googlecode.iterm2, dev.warp.Warp-Stable,
]

# In these, a right click pastes too.
pastes_on_right_click: [cmd, conemu, conemu64, conhost, mintty, openconsole, powershell, pterm, putty, pwsh, windowsterminal, wsl]

# These draw a part of another app's window, and count as that app there: WebView2, and macOS's Open and Save panels.
embedded: [msedgewebview2, com.apple.appkit.xpc.openAndSavePanelService]

# These run other programs, so a process of theirs is named by its script. Version numbers are ignored.
interpreters: [
  bun, deno, dotnet, electron, gjs, gjs-console, guile, java, lua, luajit, mono, mono-sgen, node, nodejs, perl, php,
  javaw, pypy, python, pythonw, ruby, tclsh, wish,
]

# A window of one of these that covers the screen means that the screen is locked.
lockers: [
  cinnamon-screensaver, gnome-screensaver, i3lock, kscreenlocker_greet, light-locker, mate-screensaver, slock,
  xfce4-screensaver, xlock, xscreensaver, xscreensaver-gfx, xsecurelock, xtrlock,
  lockapp, logonui, loginwindow, ScreenSaverEngine,
]

# Commands whose windows belong to an executable of another name. Naming the command covers that executable.
commands:
  brave-browser: brave
  chromium-browser: chromium
  firefox: firefox-esr
  gnome-terminal: gnome-terminal-server
  google-chrome: chrome
  google-chrome-stable: chrome
  libreoffice: soffice.bin
  lobase: soffice.bin
  localc: soffice.bin
  lodraw: soffice.bin
  loimpress: soffice.bin
  lomath: soffice.bin
  lowriter: soffice.bin
  microsoft-edge: msedge
  soffice: soffice.bin
  vivaldi: vivaldi-bin

# Browsers that show their controls only when started with a switch. Electron apps are known by their files.
chromium: [brave, chrome, chromium, msedge, opera, vivaldi-bin, Brave Browser, Google Chrome, Microsoft Edge]

# These can be guarded too.
firefox: [firefox, firefox-bin, firefox-esr, librewolf]

# What stands in the command line of a process that runs an app's web pages. Input has to get through these too.
page_processes: ["--type=", "-contentproc", WebKitWebProcess]

# An app shows a key to these before it handles it: the accessibility registry, input methods, and what lies between.
# The kernel cuts a name to 15 letters.
key_relays: [at-spi2-registr, dbus-daemon, dbus-broker, "ibus-*", "fcitx*", Xwayland]

# In these, Backspace goes back, Open may run a program, and a card for a deletion says so if there is no trash.
file_managers: [caja, dolphin, explorer, nautilus, nemo, pcmanfm, pcmanfm-qt, thunar]

# Allowing one of these, a terminal or one of the above comes with a warning.
browsers: [epiphany, falkon, firefox, firefox-bin, konqueror, librewolf, qutebrowser, safari, zen]
ides: [
  android-studio, clion, code, code-oss, codium, cursor, eclipse, emacs, emacs-gtk, geany, gnome-builder, goland, gvim,
  idea, kate, kdevelop, phpstorm, pycharm, qtcreator, rider, rustrover, spyder, studio, sublime_text, webstorm, windsurf,
  zed, zed-editor, devenv, idea64, pycharm64, xcode,
]
