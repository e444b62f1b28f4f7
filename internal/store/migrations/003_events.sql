-- Events become records, guests get internal ids, and jobs name their channel.
-- temp.parameters and the functions hash_guest, format1_admission and resolve_event_name are defined in migrate.go.

ALTER TABLE jobs RENAME TO format1_jobs;
ALTER TABLE guests RENAME TO format1_guests;
DROP TRIGGER totals_insert;
DROP TRIGGER totals_update;
DROP TABLE totals;

-- Format 1 kept invisible characters in a name, which EVENT_NAME no longer has.
UPDATE format1_jobs SET event = resolve_event_name(event)
WHERE event IN (SELECT event FROM format1_jobs GROUP BY event HAVING event != resolve_event_name(event));

CREATE TABLE events (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at      INTEGER NOT NULL,
    is_active       INTEGER NOT NULL,
    is_paused       INTEGER NOT NULL,
    is_economy      INTEGER NOT NULL,
    admission_epoch INTEGER NOT NULL,
    settings        TEXT    NOT NULL -- event.Settings as JSON
);
CREATE UNIQUE INDEX events_active ON events (is_active) WHERE is_active;

-- Format 1 stored one code as "<EVENT_CODE> <code in use>", and no event's style or logo.
CREATE TEMP TABLE format1_code AS
SELECT substr(value, 1, instr(value, ' ') - 1) AS variable, substr(value, instr(value, ' ') + 1) AS code
FROM settings WHERE name = 'event_code';

INSERT INTO events (created_at, is_active, is_paused, is_economy, admission_epoch, settings)
SELECT min(at), event = p.event_name,
    event = p.event_name AND EXISTS (SELECT 1 FROM settings WHERE name = 'paused' AND value != ''),
    event = p.event_name AND EXISTS (SELECT 1 FROM settings WHERE name = 'economy' AND value != ''),
    0, json_set(p.default_settings, '$.name', event, '$.code', coalesce((SELECT code FROM format1_code), p.default_settings ->> 'code'))
FROM (SELECT event, accepted AS at FROM format1_jobs UNION ALL SELECT event_name, now FROM parameters), parameters p
GROUP BY event ORDER BY min(at);

CREATE TEMP TABLE event_names AS SELECT id, settings ->> 'name' AS name FROM events;

INSERT INTO settings SELECT 'event_variables', json_object('EVENT_CODE', variable) FROM format1_code WHERE variable != '';
DELETE FROM settings WHERE name IN ('paused', 'economy', 'event_code');

-- Format 1 identified a notice by a digest of its text, which named the providers (job.ProviderSet).
CREATE TEMP TABLE format1_notices (digest TEXT, providers INTEGER);
INSERT INTO format1_notices VALUES ('4eed57048adb', 1), ('ae62132125e5', 2), ('0b7a0ab34183', 3);

-- A guest's consent and chosen language. Deleting the guest's data removes the row.
CREATE TABLE guests (
    id                INTEGER PRIMARY KEY, -- job.GuestID
    language          TEXT    NOT NULL,
    notice_version    INTEGER NOT NULL,
    allowed_providers INTEGER NOT NULL,
    consented_at      INTEGER NOT NULL
);
INSERT INTO guests
SELECT hash_guest(p.salt, g.id), '', 1, n.providers, g.agreed_at FROM format1_guests g JOIN format1_notices n ON n.digest = g.agreed, parameters p;

-- Guests who entered an event's code. Deleting the guest's data removes the row.
CREATE TABLE admissions (
    guest_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL REFERENCES events,
    epoch    INTEGER NOT NULL,
    style    TEXT    NOT NULL,
    PRIMARY KEY (guest_id, event_id)
) WITHOUT ROWID;
INSERT INTO admissions
SELECT hash_guest(p.salt, g.id), e.id, 0, '' FROM event_names e, format1_code c, parameters p
JOIN format1_guests g ON g.admission = format1_admission(e.name, c.variable);

-- What admins decided about a guest. It outlives a deletion.
CREATE TABLE allowances (
    guest_id         INTEGER NOT NULL,
    event_id         INTEGER NOT NULL REFERENCES events,
    is_blocked       INTEGER NOT NULL,
    extra_pack_count INTEGER NOT NULL,
    PRIMARY KEY (guest_id, event_id)
) WITHOUT ROWID;

CREATE TABLE jobs (
    id                   INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id             INTEGER NOT NULL REFERENCES events,
    state                TEXT    NOT NULL,
    failure_reason       TEXT    NOT NULL,
    failure_notified     INTEGER NOT NULL,
    deletion             TEXT    NOT NULL,
    has_files            INTEGER NOT NULL,
    is_suspended         INTEGER NOT NULL,
    priority             INTEGER NOT NULL,

    source_channel       TEXT    NOT NULL,
    idempotency_key      TEXT    NOT NULL,
    allowance_key        INTEGER NOT NULL,
    is_booth             INTEGER NOT NULL,
    is_exempt            INTEGER NOT NULL,
    claim_code           TEXT    NOT NULL,
    page_token           TEXT    NOT NULL,

    channel              TEXT    NOT NULL,
    guest_id             INTEGER NOT NULL,
    guest_name           TEXT    NOT NULL,
    language             TEXT    NOT NULL,
    allowed_providers    INTEGER NOT NULL,

    layout               INTEGER NOT NULL,
    decode_count         INTEGER NOT NULL,
    failed_attempt_count INTEGER NOT NULL,
    timeout_count        INTEGER NOT NULL,
    regeneration_count   INTEGER NOT NULL,
    excluded_sheet_count INTEGER NOT NULL,
    style                TEXT    NOT NULL,
    model                TEXT    NOT NULL,
    sticker_count        INTEGER NOT NULL,
    review               TEXT    NOT NULL,
    is_likeness_rejected INTEGER NOT NULL,

    accepted_at          INTEGER NOT NULL,
    queued_at            INTEGER NOT NULL,
    prepared_at          INTEGER NOT NULL,
    packed_at            INTEGER NOT NULL,
    printed_at           INTEGER NOT NULL,
    finished_at          INTEGER NOT NULL,
    pack_expires_at      INTEGER NOT NULL
);

-- Running sums, so that the cap, the budget and /status cost the same however many jobs are stored.
CREATE TABLE job_counts (
    event_id       INTEGER NOT NULL,
    state          TEXT    NOT NULL,
    failure_reason TEXT    NOT NULL,
    job_count      INTEGER NOT NULL,
    PRIMARY KEY (event_id, state, failure_reason)
) WITHOUT ROWID;

CREATE TRIGGER job_counts_insert AFTER INSERT ON jobs BEGIN
    INSERT INTO job_counts VALUES (new.event_id, new.state, new.failure_reason, 1) ON CONFLICT DO UPDATE SET job_count = job_count + 1;
END;

CREATE TRIGGER job_counts_update AFTER UPDATE ON jobs WHEN new.state != old.state OR new.failure_reason != old.failure_reason BEGIN
    UPDATE job_counts SET job_count = job_count - 1 WHERE (event_id, state, failure_reason) = (old.event_id, old.state, old.failure_reason);
    INSERT INTO job_counts VALUES (new.event_id, new.state, new.failure_reason, 1) ON CONFLICT DO UPDATE SET job_count = job_count + 1;
END;

-- The setting is "<digest> <Unix seconds at which that notice replaced another, or 0>".
CREATE TEMP TABLE format1_last_notice AS
SELECT providers, 1000 * substr(value, instr(value, ' ') + 1) AS changed_at FROM format1_notices, settings WHERE name = 'notice' AND value LIKE digest || ' %';

-- A job may go to the providers that its guest agreed to; a booth job, to those of the last notice.
-- If the job is older than that notice, only the providers that received it before are certain.
INSERT INTO jobs
SELECT j.id, e.id, state, reason, told, removal, has_files, 0, 0,
    'telegram', origin, guest_key, claim_code != '', exempt, claim_code, iif(claim_code != '' AND has_files, lower(hex(randomblob(16))), ''),
    'telegram', iif(guest = 0, 0, hash_guest(p.salt, guest)), iif(has_files, guest_name, ''), guest_lang,
    coalesce((SELECT allowed_providers FROM guests WHERE claim_code = '' AND id = j.guest_key),
        (SELECT CASE WHEN j.accepted >= changed_at THEN providers
            WHEN has_files THEN (SELECT sum(DISTINCT iif(provider = 'gemini', 1, 2)) FROM requests r WHERE r.job = j.id AND r.started < changed_at)
            END FROM format1_last_notice), 0),
    layout, 0, faults, timeouts, redraws, attempt_start, '', '', stickers, '', 0,
    accepted, queued, prepared, cut, iif(claim_code != '' AND cut != 0 AND state != 'cancelled', finished, 0), finished, 0
FROM format1_jobs j JOIN event_names e ON e.name = j.event, parameters p;

DROP INDEX jobs_claim_code;
DROP INDEX jobs_guest;
DROP INDEX jobs_open;
DROP INDEX jobs_wait;
DROP INDEX jobs_finished;
CREATE UNIQUE INDEX jobs_idempotency_key ON jobs (idempotency_key) WHERE idempotency_key != '';
CREATE UNIQUE INDEX jobs_claim_code ON jobs (claim_code) WHERE claim_code != '';
CREATE UNIQUE INDEX jobs_page_token ON jobs (page_token) WHERE page_token != '';
CREATE INDEX jobs_guest ON jobs (guest_id);
CREATE INDEX jobs_allowance ON jobs (event_id, allowance_key);
CREATE INDEX jobs_open ON jobs (id) WHERE has_files OR deletion = 'asked' OR (state = 'failed' AND NOT failure_notified);
CREATE INDEX jobs_generating ON jobs (event_id) WHERE state IN ('received', 'queued') AND NOT is_suspended;
CREATE INDEX jobs_wait ON jobs (event_id, finished_at - accepted_at) WHERE state IN ('delivered', 'unclaimed', 'expired');
CREATE INDEX jobs_finished ON jobs (finished_at, accepted_at, state) WHERE state IN ('delivered', 'unclaimed', 'expired');

-- Sums of requests, which outlive the rows in requests.
CREATE TABLE job_usage (
    job_id              INTEGER PRIMARY KEY,
    request_count       INTEGER NOT NULL DEFAULT 0,
    rate_limited_count  INTEGER NOT NULL DEFAULT 0,
    rate_limit_delay_ns INTEGER NOT NULL DEFAULT 0,
    cost                INTEGER NOT NULL DEFAULT 0,
    started_at          INTEGER NOT NULL DEFAULT 0,
    generated_at        INTEGER NOT NULL DEFAULT 0,
    charged_sheet_count INTEGER NOT NULL DEFAULT 0 -- requests that are in flight or billed, except optional ones
);
INSERT INTO job_usage SELECT id, requests, limited, limit_wait_ns, cost, started, drawn, iif(cost > 0, requests, 0) FROM format1_jobs;

CREATE TABLE event_usage (
    event_id           INTEGER PRIMARY KEY,
    request_count      INTEGER NOT NULL,
    rate_limited_count INTEGER NOT NULL,
    cost               INTEGER NOT NULL
);
INSERT INTO event_usage
SELECT event_id, sum(request_count), sum(rate_limited_count), sum(cost) FROM jobs JOIN job_usage ON job_id = id GROUP BY event_id;

CREATE TRIGGER job_usage_insert AFTER INSERT ON jobs BEGIN
    INSERT INTO job_usage (job_id) VALUES (new.id);
    INSERT OR IGNORE INTO event_usage VALUES (new.event_id, 0, 0, 0);
END;

CREATE TRIGGER event_usage_update AFTER UPDATE ON job_usage BEGIN
    UPDATE event_usage SET request_count = request_count + new.request_count - old.request_count,
        rate_limited_count = rate_limited_count + new.rate_limited_count - old.rate_limited_count, cost = cost + new.cost - old.cost
    WHERE event_id = (SELECT event_id FROM jobs WHERE id = new.job_id);
END;

ALTER TABLE requests RENAME COLUMN job TO job_id;
ALTER TABLE requests RENAME COLUMN started TO started_at;
ALTER TABLE requests RENAME COLUMN open TO is_in_flight;
ALTER TABLE requests RENAME COLUMN took_ns TO latency_ns;
ALTER TABLE requests RENAME COLUMN failure TO error_kind;
ALTER TABLE requests RENAME COLUMN status TO status_code;
ALTER TABLE requests ADD COLUMN model TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN cost INTEGER NOT NULL DEFAULT 0;

ALTER TABLE days RENAME TO daily_usage;
ALTER TABLE daily_usage RENAME COLUMN used TO used_count;

ALTER TABLE alerts RENAME COLUMN once TO deduplication_key;
ALTER TABLE alerts RENAME COLUMN sent TO is_sent;
