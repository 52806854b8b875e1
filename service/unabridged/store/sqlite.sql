-- Format 3 of the embedded store. It can be run on earlier ones.
-- Times are seconds since the epoch.

CREATE TABLE IF NOT EXISTS documents (
    id         TEXT PRIMARY KEY,
    alias      TEXT UNIQUE,
    tenant     TEXT, -- null for a document that lives only as long as a request
    size       INTEGER NOT NULL DEFAULT 0,
    expires_at REAL NOT NULL,
    version    INTEGER NOT NULL DEFAULT 0,
    num_wakes  INTEGER NOT NULL DEFAULT 0,
    due_at     REAL -- set while the document is on the agenda
);
CREATE INDEX IF NOT EXISTS documents_by_expiry ON documents (expires_at);
CREATE INDEX IF NOT EXISTS documents_by_tenant ON documents (tenant, id, size);
CREATE INDEX IF NOT EXISTS agenda ON documents (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE IF NOT EXISTS chunks (
    document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    stream   TEXT NOT NULL,
    start    INTEGER NOT NULL,
    data     BLOB NOT NULL,
    PRIMARY KEY (document, stream, start)
);

CREATE TABLE IF NOT EXISTS rows (
    document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    part     TEXT NOT NULL,
    name     TEXT NOT NULL,
    version  INTEGER NOT NULL,
    value    BLOB NOT NULL,
    PRIMARY KEY (document, part, name)
);

CREATE TABLE IF NOT EXISTS reservations (
    id         INTEGER PRIMARY KEY,
    document   TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    reading    TEXT NOT NULL,
    size       INTEGER NOT NULL,
    rank       INTEGER NOT NULL,
    expires_at REAL NOT NULL,
    UNIQUE (document, reading)
);

-- Whose each reservation is. Those made in format 1 have none.
CREATE TABLE IF NOT EXISTS holders (
    reservation INTEGER PRIMARY KEY REFERENCES reservations ON DELETE CASCADE,
    tenant      TEXT NOT NULL
);

-- Segment memory. Earlier formats kept each in one blob; a reading rebuilds what it lacks.
DROP TABLE IF EXISTS memories;
CREATE TABLE IF NOT EXISTS blocks (
    reservation INTEGER NOT NULL REFERENCES reservations ON DELETE CASCADE,
    name        TEXT NOT NULL,
    data        BLOB NOT NULL,
    PRIMARY KEY (reservation, name)
);

PRAGMA user_version = 3;
