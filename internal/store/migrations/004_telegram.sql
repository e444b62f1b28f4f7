-- The Telegram channel's own tables. Format 1 did not store the bot's id, so bot_id is 0 until
-- the first bot to start adopts the rows.

CREATE TABLE telegram_jobs (
    job_id              INTEGER PRIMARY KEY REFERENCES jobs,
    bot_id              INTEGER NOT NULL,
    user_id             INTEGER NOT NULL, -- the pack's owner; 0 until a booth pack is claimed
    operator_id         INTEGER NOT NULL,
    file_id             TEXT    NOT NULL,
    set_name_prefix     TEXT    NOT NULL,
    status_message_id   INTEGER NOT NULL,
    sent_as_messages    INTEGER NOT NULL,
    set_state           TEXT    NOT NULL, -- store.SetState
    deletion_message_id INTEGER NOT NULL, -- the message that tells the owner of a pending deletion
    deletion_language   TEXT    NOT NULL
);
INSERT INTO telegram_jobs SELECT id, 0, guest, operator, file_id, slug, status_message, sent_loose,
    CASE WHEN cut = 0 OR guest = 0 AND removal = '' THEN '' WHEN state = 'delivered' THEN 'created' ELSE 'requested' END, 0, ''
FROM format1_jobs WHERE removal != 'done';
CREATE INDEX telegram_jobs_set_name_prefix ON telegram_jobs (set_name_prefix);
CREATE INDEX telegram_jobs_user ON telegram_jobs (user_id);

CREATE TRIGGER telegram_jobs_clear_photo AFTER UPDATE ON jobs WHEN old.has_files AND NOT new.has_files BEGIN
    UPDATE telegram_jobs SET file_id = '' WHERE job_id = new.id;
END;

-- Dialogue state. Only admitted users have a row, and /delete removes it.
CREATE TABLE telegram_users (
    bot_id                 INTEGER NOT NULL,
    user_id                INTEGER NOT NULL,
    event_id               INTEGER NOT NULL, -- the event of the pending photo and of notify_on_resume
    language               TEXT    NOT NULL,
    shown_notice_version   INTEGER NOT NULL,
    shown_providers        INTEGER NOT NULL,
    pending_file_id        TEXT    NOT NULL, -- a photo that waits for Agree
    pending_key            TEXT    NOT NULL,
    pending_at             INTEGER NOT NULL,
    notify_on_resume       INTEGER NOT NULL,
    PRIMARY KEY (bot_id, user_id)
) WITHOUT ROWID;
INSERT INTO telegram_users
SELECT 0, g.id, coalesce((SELECT id FROM events WHERE instr(g.admission, format1_admission(settings ->> 'name', NULL)) = 1), 0), lang, shown != '',
    CASE shown WHEN '4eed57048adb' THEN 1 WHEN 'ae62132125e5' THEN 2 WHEN '0b7a0ab34183' THEN 3 ELSE 0 END,
    photo_file, photo_origin, photo_at, turned_away
FROM format1_guests g;

-- Booth photos that wait for the operator to confirm the guest's consent.
ALTER TABLE captures RENAME TO telegram_booth_photos;
ALTER TABLE telegram_booth_photos RENAME COLUMN operator TO operator_id;
ALTER TABLE telegram_booth_photos RENAME COLUMN origin TO idempotency_key;
ALTER TABLE telegram_booth_photos RENAME COLUMN taken TO taken_at;
ALTER TABLE telegram_booth_photos RENAME COLUMN asked TO is_consent_requested;
ALTER TABLE telegram_booth_photos ADD COLUMN bot_id INTEGER NOT NULL DEFAULT 0;

-- Updates that must not act twice if Telegram sends them again after a restart.
CREATE TABLE telegram_updates (bot_id INTEGER NOT NULL, id INTEGER NOT NULL, handled_at INTEGER NOT NULL, PRIMARY KEY (bot_id, id)) WITHOUT ROWID;
INSERT INTO telegram_updates SELECT 0, id, handled FROM updates;

DROP TABLE updates;
DROP TABLE format1_guests;
DROP TABLE format1_jobs;
