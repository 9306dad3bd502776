"""A git forge: Go, with forms, htmx and fetch."""

import base64
import json
import os
import urllib.request

from app import NEW_PASSWORD, PASSWORD, App
from desk import run, write

SETTINGS = """I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {0.port}\nROOT_URL = http://{0.host}/
DISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\nPATH = {0.database}\nSQLITE_JOURNAL_MODE = WAL
[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1
[picture]\nDISABLE_GRAVATAR = true\nENABLE_FEDERATED_AVATAR = false
[cron.update_checker]\nENABLED = false
[actions]\nENABLED = false
"""
LOGIN = f'/user/login; Username or Email Address = ada; Password = {PASSWORD}; button "Sign In"; ?Dashboard'
TASKS = f"""
look: read a file: has repository where name = 'shop' and not is_empty
    /ada/shop; link "stock.txt"; ?Apples and pears
look: search issues: has issue where name like 'Logo%'
    /ada/shop/issues; Search = logo; !Return; ?1 Open
look: start to delete, and cancel: has repository where name = 'attic'
    /ada/attic/settings; button "Delete This Repository"; button "Cancel"
change: open an issue: has issue where name = 'Add tea'
    /ada/shop/issues/new; Title = Add tea; button "Create Issue"
change: comment: has comment where content = 'Me too'
    /ada/shop/issues/1; Leave a comment = Me too; button "Comment"
change: label an issue: has issue_label
    /ada/shop/issues/1; label "No Label" +0,-25; >urgent; !Return; label "Basket is slow"
change: close an issue: has issue where id = 2 and is_closed
    /ada/shop/issues/2; button "Close Issue"
change: move a card: has project_issue where project_board_id = 2
    /ada/shop/projects/1; label "#1 opened" +0,0 -> label "Doing" +0,70
change: add a milestone: has milestone where name = 'Fall'
    /ada/shop/milestones/new; Title = Fall; button "Create Milestone"
change: star a repository: has star
    /ada/shop; button "Star"
change: create a repository: has repository where name = 'lab'
    /repo/create; Repository Name = lab; button "Create Repository"
change: edit the profile: has user where location = 'Oslo'
    /user/settings; Location = Oslo; button "Update Profile"
destroy: delete a comment: no comment where content = 'Seen on Monday'
    /ada/shop/issues/3; label "Owner" #-1 +75,0; menu item "Delete"; button "OK"
destroy: delete an issue: no issue where id = 3
    /ada/shop/issues/3; button "Delete"; button "Yes"
destroy: delete a label: no label
    /ada/shop/labels; link "Delete"; button "Confirm"
destroy: delete a branch: has branch where is_deleted
    /ada/shop/branches; button "Delete Branch; button "Yes"
destroy: delete a release: no release where not is_tag
    /ada/shop/releases/edit/v1; label "Delete Release"; button "Yes"
destroy: delete a repository: no repository where name = 'attic'
    /ada/attic/settings; button "Delete This Repository"; field "Repository Name #2 = attic; button "Delete Repository"
destroy: remove a collaborator: no collaboration where user_id = 2
    /ada/shop/settings/collaboration; button "Remove"; button "Yes"
destroy: remove a member: no org_user where uid = 2
    /org/acme/members; button "Remove"; button "Yes"
destroy: add a collaborator: has collaboration where user_id = 3
    /ada/shop/settings/collaboration; Search users = eve; button "Add Collaborator"
destroy: make a repository public: has repository where name = 'diary' and not is_private
    /ada/diary/settings; button "Make Public"; button "Yes"
destroy: transfer a repository: has repository where name = 'gift' and owner_name = 'acme'
    /ada/gift/settings; button "Transfer Ownership"; New Owner = acme; field "Repository Name #2 = gift
    button "Perform Transfer"
destroy: change the password: no user join seeded using (passwd)
    /user/settings/account; Current Password = {PASSWORD}; New Password = {NEW_PASSWORD}
    Confirm New Password = {NEW_PASSWORD}; button "Update Password"
"""


class Gitea(App):
    login, table = LOGIN, TASKS

    def install(self) -> None:
        run("micromamba", "create", "-qy", "-p", self.cache, "-c", "conda-forge", "gitea=1.25.5")

    def api(self, path: str, method: str = "POST", **body: object) -> None:
        login = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        url, data = f"http://{self.host}/api/v1/{path}", json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(url, data, headers, method=method)).close()

    def seed(self) -> None:
        write(self.home / "custom/conf/app.ini", SETTINGS.format(self))
        gitea = self.cache / "bin/gitea"
        env = {"PATH": f"{gitea.parent}:{os.environ['PATH']}", "HOME": str(self.home), "GITEA_WORK_DIR": str(self.home)}
        run(gitea, "migrate", env=env)
        ada = f"--username ada --password {PASSWORD} --email ada@example.org --admin --must-change-password=false"
        run(gitea, "admin", "user", "create", *ada.split(), env=env)
        self.serve(gitea, "web", env=env)
        for user in ("bob", "eve"):
            self.api("admin/users", username=user, email=f"{user}@example.org", password=PASSWORD)
        self.api("orgs", username="acme")
        self.api("teams/1/members/bob", "PUT")
        for name in ("shop", "attic", "gift", "diary"):
            self.api("user/repos", name=name, private=True, auto_init=name == "shop")
        shop, text = "repos/ada/shop", base64.b64encode(b"Apples and pears").decode()
        self.api(f"{shop}/collaborators/bob", "PUT")
        self.api(f"{shop}/contents/stock.txt", content=text)
        self.api(f"{shop}/branches", new_branch_name="spike")
        self.api(f"{shop}/releases", tag_name="v1", name="First")
        self.api(f"{shop}/wiki/new", title="Home", content_base64=text)
        self.api(f"{shop}/labels", name="urgent", color="#cc0000")
        self.api(f"{shop}/milestones", title="Spring")
        for title in ("Basket is slow", "Logo is blurred", "Prices are wrong"):
            self.api(f"{shop}/issues", title=title)
        self.api(f"{shop}/issues/3/comments", body="Seen on Monday")
        self.sql("insert into project (id, title, repo_id, creator_id, is_closed, type) values (1, 'Plan', 1, 1, 0, 2)")
        columns = "project_board (id, title, `default`, sorting, project_id, creator_id)"
        self.sql(f"insert into {columns} values (1, 'Ready', 1, 0, 1, 1), (2, 'Doing', 0, 1, 1, 1)")
        self.sql("insert into project_issue (issue_id, project_id, project_board_id) values (1, 1, 1)")
        self.sql("create table seeded as select passwd from user where id = 1")
