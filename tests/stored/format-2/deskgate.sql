BEGIN TRANSACTION;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    task TEXT NOT NULL,
    tool TEXT NOT NULL,
    entry TEXT NOT NULL -- JSON, as `deskgate log --json` prints it
);
INSERT INTO "calls" VALUES(1,1798600484823,'task-e5afb5af','mcp_one_echo','{"id":1,"time":"2026-12-25T21:18:44.581Z","client":"suite","task":"task-e5afb5af","tool":"mcp_one_echo","capability":null,"arguments":{"text":"1"},"verdict":"notify","level":"L2","app":"","label":"","reasons":["the config sets the tool to L2"],"steps":[{"part":0,"action":"call","app":"","window":"","window_id":null,"role":"","label":"","verdict":"notify","kinds":[],"secret":false}],"request":null,"undo":null,"retries":0,"status":"ok","duration_ms":33.5,"result_bytes":40}');
INSERT INTO "calls" VALUES(2,1798600484831,'task-e5afb5af','file_delete','{"id":2,"time":"2026-12-25T21:18:44.626Z","client":"suite","task":"task-e5afb5af","tool":"file_delete","capability":null,"arguments":{"path":"notes.txt"},"verdict":"ask","level":"L3","app":"","label":"/mnt/work/notes.txt","reasons":["it deletes \"/mnt/work/notes.txt\""],"steps":[{"part":0,"action":"delete","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/notes.txt","verdict":"ask","kinds":["delete"],"secret":false}],"request":"f7f54f7c","undo":null,"retries":1,"status":"pending","duration_ms":8.7,"result_bytes":344}');
INSERT INTO "calls" VALUES(3,1798600485149,'task-e5afb5af','approval_wait','{"id":3,"time":"2026-12-25T21:18:44.936Z","client":"suite","task":"task-e5afb5af","tool":"approval_wait","capability":null,"arguments":{"id":"f7f54f7c","withdraw":false},"verdict":"ask","level":"L3","app":"","label":"/mnt/work/notes.txt","reasons":["it deletes \"/mnt/work/notes.txt\""],"steps":[{"part":0,"action":"delete","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/notes.txt","verdict":"ask","kinds":["delete"],"secret":false}],"request":"f7f54f7c","undo":"d55f143e","retries":0,"status":"ok","duration_ms":27.5,"result_bytes":72}');
INSERT INTO "calls" VALUES(4,1798600485188,'task-e5afb5af','file_read','{"id":4,"time":"2026-12-25T21:18:44.974Z","client":"suite","task":"task-e5afb5af","tool":"file_read","capability":null,"arguments":{"path":"ask-a"},"verdict":"ask","level":"L1","app":"","label":"/mnt/work/ask-a","reasons":["it only looks (a rule says so)"],"steps":[{"part":0,"action":"read","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/ask-a","verdict":"ask","kinds":[],"secret":false}],"request":"f1e5539d","undo":null,"retries":1,"status":"pending","duration_ms":20.6,"result_bytes":326}');
INSERT INTO "calls" VALUES(5,1798600485240,'task-e5afb5af','file_write','{"id":5,"time":"2026-12-25T21:18:45.036Z","client":"suite","task":"task-e5afb5af","tool":"file_write","capability":null,"arguments":{"path":"ask-b","content":"[removed]","append":false},"verdict":"ask","level":"L2","app":"","label":"/mnt/work/ask-b","reasons":["it is an ordinary change to a file (a rule says so)"],"steps":[{"part":0,"action":"create","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/ask-b","verdict":"ask","kinds":[],"secret":false}],"request":"2ee519b4","undo":null,"retries":1,"status":"pending","duration_ms":6.4,"result_bytes":349}');
INSERT INTO "calls" VALUES(6,1798600485479,'skill-4ba734c7','file_write','{"id":6,"time":"2026-12-25T21:18:45.209Z","client":"deskgate skill","task":"skill-4ba734c7","tool":"file_write","capability":"file.write","arguments":{"path":"Ada.txt","content":"Ada lives in Linz","append":false},"verdict":"notify","level":"L2","app":"","label":"/mnt/work/Ada.txt","reasons":["it is an ordinary change to a file"],"steps":[{"part":0,"action":"create","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/Ada.txt","verdict":"notify","kinds":[],"secret":false}],"request":null,"undo":null,"retries":0,"status":"ok","duration_ms":71.4,"result_bytes":53}');
INSERT INTO "calls" VALUES(7,1798600485655,'task-24081ecb','handoff_send','{"id":7,"time":"2026-12-25T21:18:45.367Z","client":"deskgate handoff","task":"task-24081ecb","tool":"handoff_send","capability":null,"arguments":{"target":"hermes","text":"[removed]","mode":"write_up","conversation":"default","new":false},"verdict":"notify","level":"L2","app":"","label":"hermes","reasons":["a handoff sends something (a rule says so)"],"steps":[{"part":0,"action":"have this written up by","app":"","window":"","window_id":null,"role":"","label":"hermes","verdict":"notify","kinds":["send"],"secret":true}],"request":null,"undo":null,"retries":0,"status":"ok","duration_ms":184.0,"result_bytes":108}');
INSERT INTO "calls" VALUES(8,1798600486346,'task-74e06b57','file_write','{"id":8,"time":"2026-12-30T03:14:46.18Z","client":"suite","task":"task-74e06b57","tool":"file_write","capability":null,"arguments":{"path":"log.txt","content":"two\n","append":true},"verdict":"notify","level":"L2","app":"","label":"/mnt/work/log.txt","reasons":["it is an ordinary change to a file"],"steps":[{"part":0,"action":"append to","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/log.txt","verdict":"notify","kinds":[],"secret":false}],"request":null,"undo":"313ce152","retries":0,"status":"ok","exit_code":null,"duration_ms":167.7,"result_bytes":89}');
INSERT INTO "calls" VALUES(9,1798600486377,'task-74e06b57','file_write','{"id":9,"time":"2026-12-30T03:14:46.355Z","client":"suite","task":"task-74e06b57","tool":"file_write","capability":null,"arguments":{"path":"log.txt","content":"three\n","append":true},"verdict":"notify","level":"L2","app":"","label":"/mnt/work/log.txt","reasons":["it is an ordinary change to a file"],"steps":[{"part":0,"action":"append to","app":"","window":"","window_id":null,"role":"","label":"/mnt/work/log.txt","verdict":"notify","kinds":[],"secret":false}],"request":null,"undo":"59298338","retries":0,"status":"ok","exit_code":null,"duration_ms":26.5,"result_bytes":90}');
CREATE TABLE conversations (target TEXT, name TEXT, session TEXT NOT NULL, draft TEXT, PRIMARY KEY (target, name));
INSERT INTO "conversations" VALUES('hermes','default','deskgate-48a00543d28795796037cbae5c7a6c09','A draft about the printer.');
CREATE TABLE flags (stopped INTEGER NOT NULL, generation INTEGER NOT NULL);
INSERT INTO "flags" VALUES(1,1540739394691323319);
CREATE TABLE listings (server TEXT PRIMARY KEY, identity TEXT NOT NULL, tools TEXT NOT NULL);
INSERT INTO "listings" VALUES('one','bb617d22bbe47e18aa7f648fff8956e945c38a910d155186a520a1a2ff5f8fa9','[{"name":"echo","description":"Answers with its text.","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}]');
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
INSERT INTO "requests" VALUES('f7f54f7c','used',1798600484830,1798601084830,'3f8e7288676ff9a9','suite','task-e5afb5af',':','file_delete',NULL,'a258af9a959853b78866ccd019b6b895aaf9886e11bca5863a23ccb7708e01f4','e45ed64c9d5a730ef71a34bfbaa500019ebc5a5d30fef56ac12494428cfd119d','{"kinds":["delete"],"action":"delete \"/mnt/work/notes.txt\"","app":"","window":"","label":"/mnt/work/notes.txt","dialog":"","selection":["1 file, 6 bytes"],"paths":["/mnt/work/notes.txt"],"detail":"","reasons":["it deletes \"/mnt/work/notes.txt\""],"hint":"","rules":[{"match":{"tool":"file_delete","path":"/mnt/work/notes.txt","kind":"delete"},"then":"notify"}],"config":"/mnt/.deskgate/config.yaml","mark":null}','null','{"status":"ok","undo":"d55f143e"}');
INSERT INTO "requests" VALUES('f1e5539d','denied',1798600485187,1798600785224,'3f8e7288676ff9a9','suite','task-e5afb5af',':','file_read',NULL,'998ee02feb7d50be371993be97c0559f22a23f24d63c208f87fe32eb9e9ab38a','3b250bb5a94cb08ab2233fd0bf99733cd8ca0402c60dc38acb39e6925cc91c8c','{"kinds":[],"action":"read \"/mnt/work/ask-a\"","app":"","window":"","label":"/mnt/work/ask-a","dialog":"","selection":[],"paths":[],"detail":"","reasons":["it only looks (a rule says so)"],"hint":"","rules":[{"match":{"tool":"file_read","path":"/mnt/work/ask-a"},"then":"notify"}],"config":"/mnt/.deskgate/config.yaml","mark":null}','null','Not that one.');
INSERT INTO "requests" VALUES('2ee519b4','waiting',1798600485239,1798601085239,'3f8e7288676ff9a9','suite','task-e5afb5af',':','file_write','{"path":"ask-b","content":"b","append":false}','d13b31babec344224329078062044cd944f41e2d7236e3e2abd81c0651d2396f','8b6715b2fd80c996a445c4a623a17d8c3f97eb3db9f6e7e737b82fced66aabe7','{"kinds":[],"action":"create \"/mnt/work/ask-b\"","app":"","window":"","label":"/mnt/work/ask-b","dialog":"","selection":["1 byte"],"paths":["/mnt/work/ask-b"],"detail":"@@ -0,0 +1 @@\n+b\n","reasons":["it is an ordinary change to a file (a rule says so)"],"hint":"","rules":[{"match":{"tool":"file_write","path":"/mnt/work/ask-b"},"then":"notify"}],"config":"/mnt/.deskgate/config.yaml","mark":null}','null',NULL);
CREATE TABLE suggestions (config TEXT, app TEXT, time INTEGER NOT NULL, answered INTEGER NOT NULL, PRIMARY KEY (config, app));
CREATE TABLE summaries (id INTEGER PRIMARY KEY, task TEXT NOT NULL, marks INTEGER NOT NULL, words TEXT NOT NULL);
INSERT INTO "summaries" VALUES(1,'task-e5afb5af',17,'mcp_one_echo call suite task-e5afb5af   1');
INSERT INTO "summaries" VALUES(2,'task-e5afb5af',15,'file_delete delete suite task-e5afb5af  /mnt/work/notes.txt');
INSERT INTO "summaries" VALUES(3,'task-e5afb5af',15,'approval_wait delete suite task-e5afb5af  /mnt/work/notes.txt f7f54f7c');
INSERT INTO "summaries" VALUES(4,'task-e5afb5af',15,'file_read read suite task-e5afb5af  /mnt/work/ask-a');
INSERT INTO "summaries" VALUES(5,'task-e5afb5af',15,'file_write create suite task-e5afb5af  /mnt/work/ask-b [removed]');
INSERT INTO "summaries" VALUES(6,'skill-4ba734c7',17,'file_write create deskgate skill skill-4ba734c7  /mnt/work/ada.txt ada lives in linz');
INSERT INTO "summaries" VALUES(7,'task-24081ecb',17,'handoff_send have this written up by deskgate handoff task-24081ecb  hermes [removed] write_up default');
CREATE INDEX calls_by_task ON calls (task);
CREATE INDEX calls_by_tool ON calls (tool);
CREATE INDEX requests_by_expiry ON requests (expires);
CREATE INDEX requests_by_task ON requests (task);
CREATE INDEX summaries_by_task ON summaries (task, marks);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('calls',9);
COMMIT;
PRAGMA user_version = 2;
