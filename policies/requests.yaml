# What a page's request gives away, beyond the verbs of `tools.yaml` and of the lexicon.
# Names are compared in lower case without punctuation, and `*` stands for any letters.

# Headers and fields that stand for the method.
overrides: [xhttpmethodoverride, xhttpmethod, xmethodoverride, method]

# Fields whose value says what to do. Those after them do so only at the top of a body, where an editor's are not.
verbs: ["*action", "*actions", op, operation, operationname, cmd, command, do, doaction, method, methodname, task, act,
        intent, verb, submit, commit, button, func, function, fn, call, r, route, eventargument]
top_verbs: [type, mode, status, state]

# What stands before the verb in the name of a button.
buttons: [btn, button, lnk, cmd]

# Fields that a card shows, beside those.
subjects: [id, ids, "*noteid", "*itemid", "*taskid", "*userid", "*fileid", "*postid", "*pageid", "*issueid", "*issueids", slug, name,
           title, page, path, file, filename, user, username, email, role, amount, total, currency, quantity, item, items]

# What has been deleted, as a field's name or a verb's value.
gone: [deleted, isdeleted, deletedat, removed, trashed, trashedat, intrash, destroyed]

# A field with one of these names shows that a GET changes something.
tokens: ["*csrf*", "*xsrf*", "*nonce", sectok, sesskey, formtoken, authenticitytoken]

# What a change is sent to: the last name in its path, or the value of a verb's field.
places:
  pay: [payment, payments, paymentintents, charges, orders, checkout, checkouts, transfers, payouts, refunds, purchases,
        donations, donate, bids]
  access: [perm, perms, permission, permissions, acl, acls, collaborator, collaborators, collaboration, members,
           memberships, roles, invites, invitations, shares, sharing, password, passwords, tokens, accesstokens, apikeys,
           keys, sshkeys, webhooks, visibility]

# `name=value` of fields that say it whatever the path is. An empty value counts only where it is written so: wikis delete
# a page that is saved empty. A password that is typed twice is being set.
fields:
  delete: ["wikitext=", "wptextbox1="]
  pay: ["*cardnumber=*", "ccnumber=*", "*cvv=*", "*cvc=*"]
  access: ["*newpass*=*", "*pass2=*", "*password2=*", "*passwordconfirm*=*", "*confirmpassword=*", "retype*=*",
           "*repeatpass*=*", "*passwordrepeat*=*", "*passwordagain=*", "*role=admin*", "*role=owner",
           "isadmin=true", "usergroups=*", "acl=*", "permission=*", "permissions=*", "visibility=public",
           "public=true", "ispublic=true"]

# Words with a consequence on a button, and none in a request.
harmless: [order, book, subscribe, unsubscribe, auth, authorize, oauth, token, clear, reset, upgrade, post, register,
           signup, get, authenticate]

# A name that ends in one of these only finds out what would happen.
trials: [preview, check, validate, estimate, search]

# Where a page signs in. A password or a token in such a path is not being changed.
logins: [login, signin, logon, session, sessions, auth, oauth, oauth2, sso]

# Where a page only reports or asks. What is sent there tells of actions, and is none.
reports: ["*analytics", collect, track, tracking, beacon, log, metrics, telemetry, rum, stats, pixel, search, suggest,
          autocomplete, preview, validate, check]
