rules:
  - {match: {kind: send}, then: ask}
  - {match: {path: ~/work/ask*}, then: ask}
