-- Times are milliseconds since 1970.

CREATE TABLE flags (stopped INTEGER NOT NULL, generation INTEGER NOT NULL);
INSERT INTO flags VALUES (0, 0);

-- The text of each config and policy file as it was first seen or last accepted. NULL: there was no such file.
CREATE TABLE accepted (path TEXT PRIMARY KEY, text TEXT);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    task TEXT NOT NULL,
    tool TEXT NOT NULL,
    entry TEXT NOT NULL -- JSON, as `deskgate log --json` prints it
);
CREATE INDEX calls_by_task ON calls (task);
CREATE INDEX calls_by_tool ON calls (tool);

CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    created INTEGER NOT NULL,
    -- While it is open: when it lapses. Once it is denied: until when the same action is refused without a card.
    expires INTEGER NOT NULL,
    server TEXT NOT NULL,
    client TEXT NOT NULL,
    task TEXT NOT NULL,
    display TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT, -- JSON; NULL once it is closed, or if they may hold a secret, which only memory keeps
    call_digest TEXT NOT NULL,
    target_digest TEXT NOT NULL,
    card TEXT NOT NULL, -- JSON
    progress TEXT NOT NULL, -- JSON: where the call goes on
    answer TEXT -- the person's reason for a denial, or the JSON result of a request that was used or refused
);
CREATE INDEX requests_by_expiry ON requests (expires);

-- Upstream tools, as JSON. `found` is the definition that a server gives now, if that is not the trusted one.
CREATE TABLE definitions (server TEXT, tool TEXT, trusted TEXT NOT NULL, found TEXT, PRIMARY KEY (server, tool));

-- What each server listed last, which stands in while it starts. `identity` is a digest of how it is reached.
CREATE TABLE listings (server TEXT PRIMARY KEY, identity TEXT NOT NULL, tools TEXT NOT NULL);

-- Apps that an agent was refused. Each is put to the person once for each config.
CREATE TABLE suggestions (config TEXT, app TEXT, time INTEGER NOT NULL, answered INTEGER NOT NULL, PRIMARY KEY (config, app));

-- Conversations with other agents. `draft` is the last answer to a write-up, until it is published.
CREATE TABLE conversations (target TEXT, name TEXT, session TEXT NOT NULL, draft TEXT, PRIMARY KEY (target, name));

-- How far each row of a spreadsheet has got. `job` is a digest of the skill's name and the file's path, and `key` of the row.
CREATE TABLE sheet_rows (
    job TEXT,
    key TEXT,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (job, key)
);
