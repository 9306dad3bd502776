# The everyday profile. Looking is free, ordinary input runs and is recorded, and whatever is hard to take back
# (L3) waits for a person. To start a profile of your own, copy this file and give its path as `profile`.
levels: {L2: notify}

limits:
  clicks: {per_minute: 120, burst: 10}
  keystrokes: {per_minute: 6000, burst: 600}
  drags: {per_minute: 30, burst: 5}
  scrolls: {per_minute: 240, burst: 20}
  screenshots: {per_minute: 240, burst: 30}
  calls: {per_minute: 1200, burst: 200}
  max_delay: 2s
  parallel: 8

rules:
  - match: {kind: send}
    then: ask
    because: What has been sent cannot be called back.
  - match: {kind: unknown}
    then: ask
    because: Reading nothing is not the same as reading something harmless.
