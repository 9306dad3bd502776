# Shortcuts that mean the same in most apps. Any other chord is looked up among the app's own menus and buttons.

# Wherever the focus is.
anywhere:
  discard: [alt+F4, ctrl+F4, ctrl+q, ctrl+shift+q, ctrl+w, ctrl+shift+w]
  delete: [ctrl+shift+Delete]

# Of those, the ones that close a single document. Right after it was saved, they lose nothing.
closes_document: [ctrl+w, ctrl+F4]

# In a text field these edit; anywhere else they remove what is selected.
outside_text:
  delete: [Delete, shift+Delete, ctrl+Delete, alt+Delete]

# They change the text in a field, and so replace what is selected there.
edits: [BackSpace, shift+BackSpace, ctrl+BackSpace, Delete, shift+Delete, ctrl+Delete, ctrl+v, ctrl+shift+v, ctrl+x,
        shift+Insert, alt+Delete]

# Those of them that paste.
pastes: [ctrl+v, ctrl+shift+v, ctrl+alt+shift+v, shift+Insert]

# In a sheet, these write into every selected cell.
fills: [ctrl+d, alt+Return, alt+shift+Return, ctrl+shift+Return]

# Editors delete or join the selected lines with these, so they count as edits unless a menu says what they do.
lines: [ctrl+d, ctrl+j, ctrl+k, ctrl+u, ctrl+shift+d, ctrl+shift+k, ctrl+shift+l, ctrl+shift+x]

# Never worth a look at the menus.
harmless: [ctrl+a, ctrl+c, ctrl+f, ctrl+l, ctrl+n, ctrl+o, ctrl+s, ctrl+shift+s, ctrl+t, ctrl+y, ctrl+z, ctrl+shift+z,
           ctrl+Insert, ctrl+plus, ctrl+minus, ctrl+equal, ctrl+0, F10, shift+F10, Menu]

# Except in a sheet, where this deletes cells.
cells: [ctrl+minus]

# In a list of files, these open the selection, as Enter does.
opens: [space, ctrl+o]

# In a terminal, only these, plain characters and the movement keys are known to run nothing. Ctrl+E is not among
# them, because after Escape it makes bash expand the line, and so run what is in $(...).
terminal: [BackSpace, Delete, ctrl+a, ctrl+b, ctrl+c, ctrl+f, ctrl+k, ctrl+l, ctrl+r, ctrl+u, ctrl+w,
           ctrl+shift+c, ctrl+plus, ctrl+minus]

# Opening a file with one of these endings runs it.
programs: [app, appimage, bat, bin, cmd, com, command, deb, desktop, exe, hta, jar, lnk, msi, pkg, ps1, reg, rpm, run,
           scr, sh, vbs]

# On a Mac, Cmd (super) counts as Ctrl in the lists above, and these keys count as the second of their pair.
mac:
  - [BackSpace, Delete]
  - [super+BackSpace, Delete]
  - [alt+super+BackSpace, shift+Delete]
  - [shift+super+BackSpace, ctrl+shift+Delete]
  - [alt+shift+super+BackSpace, ctrl+shift+Delete]
  - [alt+super+w, ctrl+shift+w]
  - [super+Down, ctrl+o]

# macOS takes these for itself.
mac_system: [super+Tab, shift+super+Tab, super+space, alt+super+space, ctrl+super+space, alt+super+Escape,
             alt+shift+super+Escape, shift+super+q, alt+shift+super+q, ctrl+super+q, shift+super+3, shift+super+4,
             shift+super+5, ctrl+shift+super+3, ctrl+shift+super+4, ctrl+Up, ctrl+Down, ctrl+Left, ctrl+Right, ctrl+F3,
             ctrl+F8, super+F5, alt+super+d]
