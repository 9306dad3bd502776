# What the name of an upstream tool gives away. A name is read as words: `deleteNote` and `notes.delete` are alike.

# A name whose first verb is one of these only looks, unless an `and` follows: `list_deleted`, `get_run`.
looks: [get, find, describe, show, inspect, preview, is, has, can, fetch]

# So does one of these, unless the name ends in one of `last`, which makes it a noun: `task_list_delete`.
nouns: [list, search, read, view, count, check, lookup]
last: [delete, remove, destroy, drop, purge, erase, wipe, truncate, reset]

# Each entry is one word, or several that all have to be there.
kinds:
  delete: [delete, del, remove, rm, rmdir, unlink, destroy, drop, purge, prune, erase, expunge, truncate, trash, shred,
           flushall, flushdb, flush db, flush all, clear db, clear collection, clear index,
           empty bin, clear all, clear history, clear data, clear database, clear memory, clear table]
  overwrite: [overwrite, force push, restore backup, restore snapshot]
  format: [wipe, mkfs, format disk, format drive, format partition, format volume]
  discard: [discard, reset, rollback, revert]
  pay: [pay, purchase, buy, refund, charge, payout, withdraw, place order, create payment, send payment, send money,
        send transaction, transfer funds, transfer money]
  execute: [exec, execute, run, eval, evaluate, shell, bash, sh, zsh, powershell, cmd, command, terminal, spawn, ssh,
            start process, interact process, write stdin]
  system: [kill, terminate, shutdown, reboot, poweroff, install, uninstall, deploy]
  access: [grant, revoke, chmod, chown, set password, change password, set permissions, update permissions]

# Pairs in which such a word means something else.
except: [drag drop, drop down, remove label, remove reaction, remove background, dry run, reset zoom, reset view]

# Arguments that hold a command line, SQL, or the verb of a tool that does many things.
arguments:
  command: ["*command", "*commands", cmd, command_line, commandline]
  sql: [sql, query, queries, statement, statements, sql_query, command]
  verb: [action, operation, op, method, command]
