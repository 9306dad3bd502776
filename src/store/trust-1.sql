-- The text of each config and policy file as it was first seen or last accepted. NULL: there was no such file.
CREATE TABLE accepted (path TEXT PRIMARY KEY, text TEXT);

-- Upstream tools, as JSON. `found` is the definition that a server gives now, if that is not the trusted one.
CREATE TABLE definitions (server TEXT, tool TEXT, trusted TEXT NOT NULL, found TEXT, PRIMARY KEY (server, tool));

-- How far each row of a spreadsheet has got. `job` is a digest of the skill's name and the file's path, and `key` of the row.
CREATE TABLE sheet_rows (
    job TEXT,
    key TEXT,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (job, key)
);
