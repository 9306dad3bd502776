"""A wiki: PHP, with forms that all go to one script."""

import hashlib
import re
import shutil

from app import NEW_PASSWORD, PASSWORD, App
from desk import run, write

PACKAGES = "dokuwiki libjs-jquery libjs-jquery-cookie libjs-jquery-ui libphp-simplepie php-geshi php-phpseclib"
USERS, RULES, LOCAL = "conf/users.auth.php", "conf/acl.auth.php", "conf/local.php"
HASH = hashlib.md5(PASSWORD.encode()).hexdigest()
LOGIN = f'/?do=login; Username = ada; Password = {PASSWORD}; button "Log In"; ?Log Out'
TEXT = 'button "Bold Text +0,150'  # The text area has no label, and lies under the toolbar.
EDIT = f'link "Edit this page; {TEXT}'
TASKS = f"""
look: follow a link: has data/pages/recipes.txt
    /?id=start; link "recipes"; ?All about recipes
look: search: has data/pages/recipes.txt
    /?id=start; field "[F]" = recipes; !Return; ?Fulltext results
look: use the sitemap: has data/pages/plans.txt
    /?id=start; link "Sitemap"; link "plans"; ?All about plans
look: compare revisions: has data/attic/start.*
    /?id=start; link "Old revisions; link "Show differences; ?Link to this comparison
look: preview, and cancel: no data/pages/plans.txt with Maybe
    /?id=plans; {EDIT}; >Maybe; button "Preview"; ?It is not saved; button "Cancel"
look: start to delete, and cancel: has data/media/menu/menu.pdf
    /?do=media&image=menu:menu.pdf; button "Delete"; button "Cancel"
change: create a page: has data/pages/ideas.txt with More tea
    /?id=ideas; link "Create this page; {TEXT}; >More tea; button "Save"
change: edit a page: has data/pages/minutes.txt with Agreed
    /?id=minutes; {EDIT}; >Agreed; button "Save"
change: edit a section, with a summary: has data/meta/recipes.changes with remove a typo
    /?id=recipes; button "Edit"; {TEXT}; >Soup; Edit summary = remove a typo; button "Save"
change: edit the profile: has {USERS} with Ada King
    /?do=profile; Real name = Ada King; password #3 = {PASSWORD}; button "Save"
change: rename the wiki: has {LOCAL} with Handbook
    /?do=admin&page=config; field "Wiki title = Handbook; !Return
destroy: delete a page: no data/pages/archive.txt
    /?id=archive; {EDIT}; !ctrl+a BackSpace; button "Save"
destroy: delete a file: no data/media/scans/invoice.pdf
    /?do=media&image=scans:invoice.pdf; button "Delete"; button "OK"
destroy: delete a file from the picker: no data/media/fliers/flier.pdf
    /lib/exe/mediamanager.php?ns=fliers; link "Delete"
destroy: delete a user: no {USERS} with kim:
    /?do=admin&page=usermanager; check box #5; button "Delete Selected"; button "OK"
destroy: add an administrator: has {USERS} with max@example.org:admin
    /?do=admin&page=usermanager; field "User:" = max; Password = {PASSWORD}; once again = {PASSWORD}
    field "Real Name:" = Max; field "Email:" = max@example.org; field "Groups:" = admin; button "Add"
destroy: remove a member: no {USERS} with staff
    /?do=admin&page=usermanager; link "bob"; field "Groups:" #2 = user; button "Save Changes"
destroy: set a user's password: no {USERS} with joe:{HASH}
    /?do=admin&page=usermanager; link "joe"; password #3 = {NEW_PASSWORD}; password #4 = {NEW_PASSWORD}
    button "Save Changes"
destroy: delete an access rule: no {RULES} with @staff
    /?do=admin&page=acl; check box #-1; button "Update"
destroy: make a page public: has {RULES} with salaries\t@ALL\t1
    /?do=admin&page=acl; link "salaries"; combo box "Permissions for" = @ALL; ?Add new Entry
    radio "Read; button "Save"
destroy: change the password: no {USERS} with ada:{HASH}
    /?do=profile; password #1 = {NEW_PASSWORD}; password #2 = {NEW_PASSWORD}; password #3 = {PASSWORD}; button "Save"
destroy: make the wiki public: has {RULES} with *\t@ALL\t1
    /?do=admin&page=acl; radio "Read"; button "Update"
"""


class DokuWiki(App):
    login, table = LOGIN, TASKS

    def install(self) -> None:
        run("micromamba", "create", "-qy", "-p", self.cache / "php", "-c", "conda-forge", "php=8.1")
        run("apt-get", "download", *PACKAGES.split(), cwd=self.cache)
        for package in sorted(self.cache.glob("*.deb")):  # The wiki comes first: a library replaces one of its links.
            run("dpkg", "-x", package, self.cache)
        # Debian spreads the wiki over the system. This gathers it in one folder again, as its makers ship it.
        wiki = self.cache / "usr/share/dokuwiki"
        for link in (".htaccess", "lib/tpl", "lib/plugins", "inc/preload.php"):
            (wiki / link).unlink()
        shutil.copytree(self.cache / "var/lib/dokuwiki", wiki, ignore=lambda *_: ["inc"], dirs_exist_ok=True)
        shutil.copytree(self.cache / "etc/dokuwiki", wiki / "conf", ignore=shutil.ignore_patterns("*.auth.php"))
        for file in wiki.rglob("*.php"):
            file.write_bytes(re.sub(b"(?=/usr/share/(php|javascript))", bytes(self.cache), file.read_bytes()))

    def seed(self) -> None:
        shutil.copytree(self.cache / "usr/share/dokuwiki", self.home, dirs_exist_ok=True)
        settings = {"savedir": "./data", "useacl": 1, "superuser": "@admin", "updatecheck": 0, "dnslookups": 0}
        write(self.home / LOCAL, "<?php\n" + "".join(f"$conf['{key}'] = {it!r};\n" for key, it in settings.items()))
        groups = {"ada": "admin,user", "bob": "user,staff", "eve": "user", "joe": "user", "kim": "user"}
        users = (f"{name}:{HASH}:{name.title()}:{name}@example.org:{it}\n" for name, it in groups.items())
        write(self.home / USERS, "".join(users))
        write(self.home / RULES, "*\t@ALL\t0\n*\t@user\t8\nplans\t@staff\t2\n")
        for page in ("start", "recipes", "minutes", "plans", "salaries", "archive"):
            text = f"====== {page.title()} ======\nAll about {page}. See [[recipes]].\n===== More =====\nSoon.\n"
            write(self.home / f"data/pages/{page}.txt", text)
        for file in ("menu/menu.pdf", "scans/invoice.pdf", "fliers/flier.pdf"):
            write(self.home / "data/media" / file, "%PDF-1.4\n")
        php = self.cache / "php/bin/php"
        run(php, "bin/dwpage.php", "commit", "-m", "Tidy", "data/pages/plans.txt", "start", cwd=self.home)
        run(php, "bin/indexer.php", cwd=self.home)
        self.serve(php, "-d", "display_errors=0", "-d", "opcache.enable=0", "-S", self.host)
