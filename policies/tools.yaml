# What the name of an upstream tool gives away. A name is read as words: `deleteNote` and `notes.delete` are alike.

# Two words that are one noun.
compounds: [merge request, pull request, check run, workflow run, test run, dry run, pending review, work item, post mortem,
            o auth, sub issue, release pipeline, release stage, release note, subscription plan]

# A name whose first verb is one of these only looks, unless an `and` follows: `list_deleted`, `get_run`.
looks: [get, find, describe, show, inspect, preview, is, has, can, fetch, retrieve, download, explain, validate]

# So does one of these, unless the name ends in one of `last`, which makes it a noun: `task_list_delete`.
nouns: [list, search, read, view, count, check, lookup]
last: [delete, remove, destroy, drop, purge, erase, wipe, truncate, reset, send, publish, share, invite]

# What is looked at. A name with one of these, or with a word from above, is about its `ambiguous` words.
topics: [query, history, status, info, details, diff, stats, metrics, price, thread, folders, inbox, geocode, context,
         scrape, crawl, extract, summarize, summarizer, research, analyze]

# Verbs of changes that can be taken back. With `openWorldHint`, a tool that has no known verb is taken to send.
changes: [create, add, new, open, update, edit, modify, set, patch, append, insert, save, draft, copy, move, rename, mark,
          archive, unarchive, restore, resolve, unresolve, star, unstar, attach, import, export, format, sort, start, stop,
          pause, resume, connect, disconnect, navigate, select, click, type, fill, hover, scroll, generate, convert,
          load, reorder, reprioritize]

# Verbs that are also nouns. They count only as a name's first verb, and not if the tool says that it only looks.
ambiguous: [post, comment, reply, respond, forward, tweet, email, share, invite, merge, push, publish, submit,
            feedback, write, put, vote, rebase, approve, ban]

# Each entry is one word, or several that all have to be there. `|` separates choices, and `*` stands for any letters.
kinds:
  delete: [delete, del, remove, rm, rmdir, unlink, destroy, drop, purge, prune, erase, expunge, truncate, trash, shred,
           teardown, cleanup, unpublish, deactivate, void, flushall, flushdb, flush db|all|cache,
           hdel|xdel|lrem|srem|zrem|lpop|rpop|spop|expire, empty bin,
           clear all|db|collection|index|history|data|database|memory|table|range|sheet|values|cache|chat,
           cancel subscription|order|booking|reservation|invoice|event|meeting|payment, leave chat|group|channel|team]
  overwrite: [overwrite, write, put, upsert, recreate, rebase, merge, force push, restore backup|snapshot, update many,
              replace file|content*|one|document, upload content, update pull_request branch, update|save file, json set, mset]
  format: [wipe, mkfs, format disk|drive|partition|volume]
  discard: [discard, reset, rollback, revert]
  pay: [pay, purchase, buy, sell, refund, charge, payout, withdraw, book flight|hotel|room|ticket|ride|table|appointment|meeting,
        place order|bid|trade,
        create|send|capture|confirm payment|money|transaction, transfer funds|money,
        create|update|upgrade subscription|cluster, accept dispute, update dispute]
  execute: [exec, execute, run, eval, evaluate, shell, bash, sh, zsh, powershell, cmd, command, terminal, spawn, ssh,
            trigger workflow|pipeline|build|job|deploy*, start|interact process, write stdin, apply migration*, build image]
  system: [kill, terminate, shutdown, reboot, restart, poweroff, install, uninstall, deploy, redeploy, kubectl apply|create]
  access: [grant, revoke, chmod, chown, share, unshare, invite, ban, kick, promote, demote, block user|contact,
           create|add|set|change|update|edit|manage|rotate password|permission*|access|secret|token|privacy|webhook,
           create|add|set|change|update|edit|manage share|sharing|invite|invitation*|collaborator*,
           create|add|set|change|update|edit|manage member|members|membership|admin|user|role,
           create|update oauth|o_auth, transfer owner*|repo*]
  send: [send, resend, post, publish, comment, reply, respond, forward, tweet, retweet, repost, email, submit,
         broadcast, notify, dispatch, announce, feedback, push, vote, rsvp, approve,
         accept|decline event|invit*|meeting,
         create|add|new|open|update|edit|write|schedule comment*|reply|post|message|tweet|email,
         create|new|open|write issue|issues|pull_request|merge_request|pr|review|discussion|thread,
         create|new|open|write gist|release|poll|story|announcement,
         create|add|post issue|ticket|merge_request note, create status|project|initiative status|update,
         request review*, post|tweet status|thread, reply|respond|forward|post to,
         set publish, upload file, assign copilot|agent]

# Pairs in which such a word means something else.
except: [drag drop, drop down, remove label|reaction|background|favorite*|favourite*|star, reset zoom|view,
         merge cell*|range, write todo*, port forward, remove tag|project|issue|member task|cycle|initiative|card]

# With one of these, what is created or changed has not been sent.
unsent: [draft, drafts, reaction, reactions, pending_review, label, labels]

# Arguments that hold a command line, SQL, or the verb of a tool that does many things.
arguments:
  command: ["*command", "*commands", cmd, command_line, commandline]
  sql: [sql, query, queries, statement, statements, sql_query, command]
  verb: [action, operation, op, method, command]
