-- Only people who were let in have a row, and /delete removes it. Names are not kept.
CREATE TABLE guests (
    id           INTEGER PRIMARY KEY,
    lang         TEXT    NOT NULL,
    admission    TEXT    NOT NULL,
    shown        TEXT    NOT NULL,
    agreed       TEXT    NOT NULL,
    agreed_at    INTEGER NOT NULL,
    photo_file   TEXT    NOT NULL,
    photo_origin TEXT    NOT NULL,
    photo_at     INTEGER NOT NULL,
    turned_away  INTEGER NOT NULL
);
CREATE INDEX guests_turned_away ON guests (admission) WHERE turned_away;
CREATE INDEX guests_photo ON guests (photo_at) WHERE photo_at != 0;

-- The station's photos, until the operator has confirmed consent and has the claim code.
CREATE TABLE captures (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    operator INTEGER NOT NULL,
    file_id  TEXT    NOT NULL,
    origin   TEXT    NOT NULL UNIQUE,
    taken    INTEGER NOT NULL,
    asked    INTEGER NOT NULL DEFAULT 0
);

-- Telegram's updates that must not act twice, should a restart bring them again.
CREATE TABLE updates (id INTEGER PRIMARY KEY, handled INTEGER NOT NULL);
