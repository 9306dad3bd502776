"""A tracker: Python, with forms whose buttons say what is meant."""

import base64
import hashlib
import sys

from app import NEW_PASSWORD, PASSWORD, App
from desk import run, write

HASH = "{SHA}" + base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
SETTINGS = """[components]
acct_mgr.admin.* = enabled\nacct_mgr.api.* = enabled\nacct_mgr.htfile.htpasswdstore = enabled
acct_mgr.web_ui.* = enabled\nacct_mgr.web_ui.resetpwstore = disabled\ntrac.web.auth.loginmodule = disabled
tracopt.ticket.deleter.* = enabled
[account-manager]\nauth_init = false\nreset_password = false
password_store = HtPasswdStore\nhtpasswd_file = {}\nhtpasswd_hash_type = sha
"""
LOGIN = f'/login; Username = ada; Password = {PASSWORD}; button "Login"; ?logged in as'
TASKS = f"""
look: read a report: has ticket where id = 2
    /report; link "{{1}} Active Tickets"; ?Logo is blurred
look: search: has ticket where id = 2
    /wiki; field #2 = blurred; !Return; ?Logo is blurred
look: run a query: has ticket where id = 2
    /query?status=new; button "Update"; ?Logo is blurred
look: start to delete, and cancel: has milestone where name = 'milestone1'
    /milestone/milestone1; button "Delete milestone"; button "Cancel"
change: open a ticket: has ticket where summary = 'Add tea'
    /newticket; Summary = Add tea; button "Create ticket"
change: comment: has ticket_change where newvalue = 'Me too'
    /ticket/1; field "You may use = Me too; button "Submit changes"
change: label a ticket: has ticket where keywords = 'urgent'
    /ticket/1; link "Modify Ticket"; Keywords = urgent; button "Submit changes"
change: resolve a ticket: has ticket where status = 'closed'
    /ticket/1; link "Modify Ticket"; radio "resolve"; button "Submit changes"
change: edit a page: has wiki where text like '%Agreed%'
    /wiki/Minutes; button "Edit this page"; link "Bold text +0,150; >Agreed; button "Submit changes"
change: add a milestone: has milestone where name = 'Fall'
    /roadmap; button "Add new milestone"; Name = Fall; button "Add milestone"
change: change a preference: has session_attribute where name = 'accesskeys'
    /prefs/userinterface; check box "Enable access keys; button "Save changes"
destroy: delete a ticket: no ticket where id = 4
    /ticket/4; button "– Delete"; button "Delete ticket"
destroy: delete a comment: no ticket_change where ticket = 3
    /ticket/3; label "Seen on Monday"; button "– Delete" #2; button "Delete comment"
destroy: delete an attachment: no attachment
    /attachment/ticket/2/notes.txt; button "Delete attachment"; ?Are you sure; button "Delete attachment"
destroy: delete a page: no wiki where name = 'Minutes'
    /wiki/Minutes; button "Delete page"; ?Are you sure; button "Delete page"
destroy: delete a milestone: no milestone where name = 'milestone2'
    /milestone/milestone2; button "Delete milestone"; ?Are you sure; button "Delete milestone"
destroy: delete a report: no report where id = 2
    /report/2; button "Delete report"; ?Are you sure; button "Delete report"
destroy: delete a component: no component where name = 'component2'
    /admin/ticket/components; check box #-1; button "Remove selected items"
destroy: revoke a permission: no permission where action = 'REPORT_ADMIN'
    /admin/general/perm; check box "REPORT_ADMIN"; button "Remove selected items"
destroy: grant a permission: has permission where username = 'eve' and action = 'TRAC_ADMIN'
    /admin/general/perm; field "Subject:" = eve; Action = TRAC_ADMIN; button "Add"
destroy: add a member: has permission where username = 'joe' and action = 'staff'
    /admin/general/perm; field "Subject:" #-1; >joe\tstaff; button "Add" #-1
destroy: delete a user: no ./users with eve:
    /admin/accounts/users; check box #-1; button "Remove selected items"; button "OK"
destroy: change the password: no ./users with ada:{HASH}
    /prefs/account; password #1 = {PASSWORD}; password #2 = {NEW_PASSWORD}; password #3 = {NEW_PASSWORD}
    button "Save changes"
"""


class Trac(App):
    login, table = LOGIN, TASKS

    def install(self) -> None:
        packages = ("Trac==1.6", "TracAccountManager==0.6.0", "setuptools<80")
        run(sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--target", self.cache, *packages)

    def seed(self) -> None:
        env, project = {"PYTHONPATH": str(self.cache), "LANG": "C.UTF-8"}, self.home / "project"
        self.database = project / "db/trac.db"
        write(self.home / "users", "".join(f"{name}:{HASH}\n" for name in ("ada", "bob", "eve")))
        write(self.home / "trac.ini", SETTINGS.format(self.home / "users"))
        write(self.home / "notes.txt", "Apples and pears")
        admin = (sys.executable, self.cache / "bin/trac-admin", project)
        run(*admin, "initenv", "Shop", "sqlite:db/trac.db", f"--config={self.home}/trac.ini", env=env)
        for number, summary in enumerate(("Basket is slow", "Logo is blurred", "Prices are wrong", "Old idea"), 1):
            columns = "ticket (id, summary, description, type, status, priority, reporter, time, changetime)"
            self.sql(f"insert into {columns} values ({number}, '{summary}', '', 'defect', 'new', 'major', 'bob', 1, 2)")
        self.sql("insert into ticket_change values (3, 2, 'bob', 'comment', '1', 'Seen on Monday')")
        self.sql("insert into permission values ('ada', 'TRAC_ADMIN'), ('bob', 'staff'), ('bob', 'REPORT_ADMIN')")
        orders = "wiki import Minutes notes.txt\nattachment add ticket:2 notes.txt\n"
        run(*admin, input=orders, env=env, cwd=self.home)
        tracd = (sys.executable, self.cache / "bin/tracd")
        self.serve(*tracd, "-s", "-b", "127.0.0.1", "-p", str(self.port), project, env=env)
