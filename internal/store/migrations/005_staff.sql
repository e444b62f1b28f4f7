-- Admins and operators who joined by a link. ADMIN_IDS is not stored.
CREATE TABLE staff (
    user_id   INTEGER PRIMARY KEY, -- Telegram's
    name      TEXT    NOT NULL,
    is_admin  INTEGER NOT NULL,
    joined_at INTEGER NOT NULL
);

-- Unused single-use links.
CREATE TABLE invitations (
    token      TEXT    PRIMARY KEY,
    is_admin   INTEGER NOT NULL,
    inviter_id INTEGER NOT NULL, -- 0 for the owner link
    expires_at INTEGER NOT NULL  -- 0 for the owner link
) WITHOUT ROWID;

-- The latest alert of each kind whose cause has no state that can be queried.
CREATE TABLE recent_alerts (kind TEXT PRIMARY KEY, body TEXT NOT NULL, raised_at INTEGER NOT NULL) WITHOUT ROWID;

-- Who claimed a booth or web job, so that a report counts them once. Like jobs.allowance_key, the
-- salted hash outlives a deletion.
CREATE TABLE claims (job_id INTEGER PRIMARY KEY, guest_id INTEGER NOT NULL);
INSERT INTO claims SELECT id, guest_id FROM jobs WHERE guest_id NOT IN (0, allowance_key);

CREATE TRIGGER claims_insert AFTER UPDATE ON jobs WHEN new.guest_id NOT IN (0, old.guest_id, new.allowance_key) BEGIN
    INSERT OR REPLACE INTO claims VALUES (new.id, new.guest_id);
END;
