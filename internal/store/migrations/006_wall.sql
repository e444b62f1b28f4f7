-- Packs that their guests offered for the wall and the gallery. The row outlives a withdrawal, so
-- that opting in again does not undo an admin's decision.
CREATE TABLE wall_packs (
    job_id       INTEGER PRIMARY KEY,
    copy_state   TEXT    NOT NULL,
    approval     TEXT    NOT NULL,
    is_announced INTEGER NOT NULL,
    opted_in_at  INTEGER NOT NULL
);

-- The secret links of each event's wall and gallery. Revoking a link deletes its row.
CREATE TABLE wall_links (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER NOT NULL REFERENCES events,
    kind     TEXT    NOT NULL,
    token    TEXT    NOT NULL UNIQUE,
    UNIQUE (event_id, kind)
);

-- Telegram's file ids of a delivered pack that was offered the wall, as a JSON array.
CREATE TABLE telegram_sticker_files (job_id INTEGER PRIMARY KEY, file_ids TEXT NOT NULL);

-- Messages that show a pack to admins, until they are deleted.
CREATE TABLE telegram_wall_previews (
    chat_id    INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    job_id     INTEGER NOT NULL,
    sent_at    INTEGER NOT NULL,
    PRIMARY KEY (chat_id, message_id)
) WITHOUT ROWID;

CREATE TABLE telegram_shared_sets (
    name      TEXT    NOT NULL UNIQUE,
    event_id  INTEGER NOT NULL REFERENCES events,
    bot_id    INTEGER NOT NULL,
    owner_id  INTEGER NOT NULL,
    title     TEXT    NOT NULL,
    is_closed INTEGER NOT NULL
);

-- A row is written before its sticker is added, and deleted after Telegram confirms the removal.
CREATE TABLE telegram_shared_stickers (
    job_id                INTEGER PRIMARY KEY,
    set_name              TEXT    NOT NULL REFERENCES telegram_shared_sets (name),
    unique_id             TEXT    NOT NULL,
    withdrawal_message_id INTEGER NOT NULL
);
CREATE INDEX telegram_shared_stickers_set ON telegram_shared_stickers (set_name);
