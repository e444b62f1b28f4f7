-- Times are Unix milliseconds, with 0 for "not yet". Money is millionths of a dollar.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE jobs (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    event          TEXT    NOT NULL,
    -- A salted hash of the user id. It outlives /delete, so that the allowance does.
    guest_key      INTEGER NOT NULL,
    state          TEXT    NOT NULL,
    reason         TEXT    NOT NULL,
    guest          INTEGER NOT NULL,
    guest_name     TEXT    NOT NULL,
    guest_lang     TEXT    NOT NULL,
    operator       INTEGER NOT NULL,
    operator_lang  TEXT    NOT NULL,
    claim_code     TEXT    NOT NULL,
    exempt         INTEGER NOT NULL,
    origin         TEXT    NOT NULL,
    file_id        TEXT    NOT NULL,
    slug           TEXT    NOT NULL,
    status_message INTEGER NOT NULL,
    sent_loose     INTEGER NOT NULL,
    told           INTEGER NOT NULL,
    has_files      INTEGER NOT NULL,
    removal        TEXT    NOT NULL,
    layout         INTEGER NOT NULL,
    faults         INTEGER NOT NULL,
    timeouts       INTEGER NOT NULL,
    redraws        INTEGER NOT NULL,
    attempt_start  INTEGER NOT NULL,
    stickers       INTEGER NOT NULL,
    requests       INTEGER NOT NULL,
    limited        INTEGER NOT NULL,
    limit_wait_ns  INTEGER NOT NULL,
    cost           INTEGER NOT NULL,
    accepted       INTEGER NOT NULL,
    queued         INTEGER NOT NULL,
    prepared       INTEGER NOT NULL,
    started        INTEGER NOT NULL,
    drawn          INTEGER NOT NULL,
    cut            INTEGER NOT NULL,
    finished       INTEGER NOT NULL
);
CREATE UNIQUE INDEX jobs_origin ON jobs (origin) WHERE origin != '';
CREATE UNIQUE INDEX jobs_claim_code ON jobs (claim_code) WHERE claim_code != '';
CREATE INDEX jobs_guest ON jobs (guest);
CREATE INDEX jobs_slug ON jobs (slug);
CREATE INDEX jobs_guest_key ON jobs (event, guest_key);
CREATE INDEX jobs_open ON jobs (id) WHERE has_files OR removal = 'asked' OR (state = 'failed' AND NOT told);
CREATE INDEX jobs_wait ON jobs (event, finished - accepted) WHERE state IN ('delivered', 'unclaimed', 'expired');
CREATE INDEX jobs_finished ON jobs (finished, accepted, state) WHERE state IN ('delivered', 'unclaimed', 'expired');

-- Running sums, so that the cap, /status and the panel cost the same however many jobs are stored.
CREATE TABLE totals (
    event    TEXT    NOT NULL,
    state    TEXT    NOT NULL,
    jobs     INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    limited  INTEGER NOT NULL,
    cost     INTEGER NOT NULL,
    PRIMARY KEY (event, state)
) WITHOUT ROWID;

CREATE TRIGGER totals_insert AFTER INSERT ON jobs BEGIN
    INSERT INTO totals VALUES (new.event, new.state, 1, new.requests, new.limited, new.cost)
    ON CONFLICT DO UPDATE SET jobs = jobs + 1, requests = requests + new.requests,
        limited = limited + new.limited, cost = cost + new.cost;
END;

CREATE TRIGGER totals_update AFTER UPDATE ON jobs BEGIN
    UPDATE totals SET jobs = jobs - 1, requests = requests - old.requests,
        limited = limited - old.limited, cost = cost - old.cost
    WHERE event = old.event AND state = old.state;
    INSERT INTO totals VALUES (new.event, new.state, 1, new.requests, new.limited, new.cost)
    ON CONFLICT DO UPDATE SET jobs = jobs + 1, requests = requests + new.requests,
        limited = limited + new.limited, cost = cost + new.cost;
END;

CREATE TABLE requests (
    id       INTEGER PRIMARY KEY,
    job      INTEGER NOT NULL,
    provider TEXT    NOT NULL,
    day      TEXT    NOT NULL,
    started  INTEGER NOT NULL,
    open     INTEGER NOT NULL DEFAULT 1,
    took_ns  INTEGER NOT NULL DEFAULT 0,
    failure  TEXT    NOT NULL DEFAULT '',
    status   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX requests_started ON requests (started, status, failure);
CREATE INDEX requests_failed ON requests (started, provider, failure, status) WHERE failure != '';
CREATE INDEX requests_open ON requests (id) WHERE open;

CREATE TABLE days (
    provider TEXT    NOT NULL,
    day      TEXT    NOT NULL,
    used     INTEGER NOT NULL,
    PRIMARY KEY (provider, day)
) WITHOUT ROWID;

CREATE TABLE alerts (
    id   INTEGER PRIMARY KEY,
    once TEXT UNIQUE,
    body TEXT    NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0
);
