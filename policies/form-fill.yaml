# For entering many records. As `default`, but Submit and Send run without a question and input budgets are larger.
# Paying, deleting and the rest of L3 still wait for a person.
levels: {L2: notify}

limits:
  clicks: {per_minute: 1200, burst: 100}
  keystrokes: {per_minute: 60000, burst: 6000}
  drags: {per_minute: 120, burst: 20}
  scrolls: {per_minute: 1200, burst: 100}
  calls: {per_minute: 6000, burst: 600}

rules:
  - match: {kind: send}
    then: notify
    because: Submitting forms is the job.
  - match: {kind: unknown}
    then: ask
    because: Reading nothing is not the same as reading something harmless.
