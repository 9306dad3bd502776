# For coding. As `default`, but what can be taken back just runs: any command in the sandbox, and the file tools'
# overwrites and deletions. A command is paused for a question when it is about to do what no undo mends.
by_effect: true
levels: {L2: notify}

rules:
  - match: {kind: send}
    then: ask
    because: What has been sent cannot be called back.
  - match: {kind: unknown}
    then: ask
    because: Reading nothing is not the same as reading something harmless.
