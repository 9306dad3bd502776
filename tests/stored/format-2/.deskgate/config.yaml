profile: mine.yaml
apps: {allow: [mousepad, /opt/acme/bin/acme], hide: [signal-desktop], others: observe}
limits:
  clicks: {per_minute: 120, burst: 10}
  keystrokes: {per_minute: 6000, burst: 600}
  drags: {per_minute: 30, burst: 5}
  scrolls: {per_minute: 240, burst: 20}
  screenshots: {per_minute: 240, burst: 30}
  calls: {per_minute: 1200, burst: 200}
  max_delay: 2s
  parallel: 8
approval: {wait: 0s, expire: 10m, alert: none, via_client: false, unattended: false}
levels: {L2: notify}
rules:
  - {match: {tool: handoff_send, label: hermes}, then: notify}
  - {match: {app: acme, kind: send, title: Time*, keys: Return}, then: notify, because: Submitting is the job.}
  - {match: {command: git push}, then: deny, examples: [git push -f], counterexamples: [git pull]}
  - {match: {host: ads.example.com}, then: deny}
files: {roots: [~/work], keep: 7d, keep_mb: 2000}
web: {allow: [example.com], search: null}
shell: {network: false, read: [~/work], env: [GOPATH]}
mcp_servers:
  one: {command: /usr/bin/python3, args: [/mnt/echo_server.py], env: {MODE: "${MODE:-plain}"}, permission_level: L2, timeout: 30}
  tracker: {url: "https://tracker.example.com/mcp", auth: oauth, tools: {deny: [purge]}, enabled: false}
mcp: {prefix: mcp_, max_tools_per_server: 50}
capabilities: {note.create: [mcp_one_echo]}
tools: {computer: {timeout_ms: 30000, permission_level: L2}}
desktop: {backend: auto, stop_key: ctrl+alt+shift+Escape, unmasked_on_wayland: false}
record: {keep: 30d, max_calls: 1000000, pictures: true}
context_files: {enabled: true, filenames: [AGENTS.md], search_upward: true, max_total_chars: 24000}
handoff: {hermes: {url: "http://127.0.0.1:8642", model: hermes-agent, timeout: 10m, session_key: desk, notify: false}}
lexicon: {delete: [Retire asset], harmless: [Remove tag]}
