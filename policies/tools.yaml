# What the name of an upstream tool gives away. A name is read as words: `deleteNote` and `notes.delete` are alike.

# A name whose first verb is one of these only looks, unless an `and` follows: `list_deleted`, `get_run`.
looks: [get, list, search, find, read, describe, show, view, count, check, inspect, preview, is, has, can, fetch, lookup]

# Each entry is one word, or several that all have to be there.
kinds:
  delete: [delete, del, remove, rm, rmdir, unlink, destroy, drop, purge, prune, erase, expunge, truncate, trash, shred,
           flushall, flushdb, empty bin, clear all, clear history, clear data, clear database, clear memory, clear table]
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
  command: [command, commands, cmd, command_line, commandline, shell_command]
  sql: [sql, query, queries, statement, statements, sql_query]
  verb: [action, operation, op, method, command]
