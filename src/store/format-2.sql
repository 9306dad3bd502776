-- These are in trust.db from now on.
DROP TABLE accepted;
DROP TABLE definitions;
DROP TABLE sheet_rows;

-- A running server can tell a new database from the one that it replaces.
UPDATE flags SET generation = random() >> 2 WHERE (SELECT * FROM pragma_user_version) = 0;

CREATE INDEX requests_by_task ON requests (task);

-- What a search reads in the place of a call's whole entry. It follows `calls` with a delay.
CREATE TABLE summaries (id INTEGER PRIMARY KEY, task TEXT NOT NULL, marks INTEGER NOT NULL, words TEXT NOT NULL);
CREATE INDEX summaries_by_task ON summaries (task, marks);
