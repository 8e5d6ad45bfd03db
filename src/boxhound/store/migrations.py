"""The database's format, as numbered steps. A released step is never edited: add another."""

MIGRATIONS: list[tuple[str, ...]] = [
    (
        # `revision` counts changes to classes and answers, so that anything derived from them can tell it is stale.
        """CREATE TABLE project (
            uuid TEXT NOT NULL,
            features TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0
        )""",
        # Merging and removing only mark a class, so no answer is ever rewritten.
        """CREATE TABLE classes (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL,
            description TEXT NOT NULL DEFAULT '',
            merged_into INTEGER REFERENCES classes,
            removed INTEGER NOT NULL DEFAULT 0
        )""",
        # An image is its bytes. None is ever deleted, so ids have no gaps.
        """CREATE TABLE images (
            id INTEGER PRIMARY KEY,
            sha256 TEXT NOT NULL UNIQUE,
            name TEXT NOT NULL,
            width INTEGER NOT NULL,
            height INTEGER NOT NULL
        )""",
        # Paths inside the project folder are relative to it.
        """CREATE TABLE files (
            path TEXT PRIMARY KEY,
            image_id INTEGER NOT NULL REFERENCES images,
            size INTEGER NOT NULL,
            modified_ns INTEGER NOT NULL
        )""",
        "CREATE INDEX files_by_image ON files (image_id)",
        "CREATE TABLE folders (path TEXT PRIMARY KEY)",
        # An answer with no row in answer_classes is a skip.
        """CREATE TABLE answers (
            id INTEGER PRIMARY KEY,
            token TEXT NOT NULL UNIQUE,
            image_id INTEGER NOT NULL REFERENCES images,
            source TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
            withdrawn INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX answers_by_image ON answers (image_id)",
        """CREATE TABLE answer_classes (
            answer_id INTEGER NOT NULL REFERENCES answers,
            class_id INTEGER NOT NULL REFERENCES classes,
            crowded INTEGER NOT NULL,
            PRIMARY KEY (answer_id, class_id)
        ) WITHOUT ROWID""",
        """CREATE TABLE boxes (
            answer_id INTEGER NOT NULL,
            class_id INTEGER NOT NULL,
            x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
            truncated INTEGER NOT NULL, unusual INTEGER NOT NULL, difficult INTEGER NOT NULL,
            FOREIGN KEY (answer_id, class_id) REFERENCES answer_classes
        )""",
        "CREATE INDEX boxes_by_answer ON boxes (answer_id, class_id)",
    ),
    (
        "ALTER TABLE project ADD COLUMN plan TEXT",
        "ALTER TABLE classes ADD COLUMN sense TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE images ADD COLUMN downloaded INTEGER NOT NULL DEFAULT 0",
        # A group of near-identical images goes by the id of its first.
        """CREATE TABLE fingerprints (
            image_id INTEGER PRIMARY KEY REFERENCES images,
            group_id INTEGER NOT NULL,
            whole BLOB NOT NULL,
            thumbnail BLOB NOT NULL
        )""",
        "CREATE INDEX fingerprints_by_group ON fingerprints (group_id)",
        """CREATE TABLE searches (
            id INTEGER PRIMARY KEY,
            source TEXT NOT NULL,
            words TEXT NOT NULL,
            filters TEXT NOT NULL,
            cursor TEXT NOT NULL,
            UNIQUE (words, source, filters)
        )""",
        # `key` is a hash of the whole URL, of which `url` keeps what is not secret.
        """CREATE TABLE links (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            search_id INTEGER REFERENCES searches,
            outcome TEXT NOT NULL,
            detail TEXT NOT NULL DEFAULT '',
            sha256 TEXT,
            path TEXT,
            url TEXT NOT NULL, source TEXT NOT NULL, title TEXT NOT NULL, author TEXT NOT NULL,
            licence TEXT NOT NULL, licence_url TEXT NOT NULL, page TEXT NOT NULL, terms TEXT NOT NULL
        )""",
        "CREATE INDEX links_by_outcome ON links (outcome, search_id)",
        "CREATE INDEX links_by_content ON links (sha256, outcome) WHERE sha256 IS NOT NULL",
        "CREATE TABLE pauses (host TEXT PRIMARY KEY, until REAL NOT NULL)",
    ),
    (
        # `answers` and `money` are what has been spent. Money is in millionths throughout.
        """CREATE TABLE sharing (
            owner_key TEXT,
            address TEXT NOT NULL,
            terms TEXT NOT NULL,
            answers INTEGER NOT NULL,
            money INTEGER NOT NULL
        )""",
        "INSERT INTO sharing VALUES (NULL, 'http://127.0.0.1:8765/', '{}', 0, 0)",
        """CREATE TABLE invitations (
            id INTEGER PRIMARY KEY,
            token TEXT NOT NULL UNIQUE,
            label TEXT NOT NULL,
            task TEXT NOT NULL,
            places INTEGER NOT NULL,
            code TEXT NOT NULL,
            quota INTEGER NOT NULL,
            revoked INTEGER NOT NULL
        )""",
        """CREATE TABLE workers (
            id INTEGER PRIMARY KEY,
            invitation_id INTEGER NOT NULL REFERENCES invitations,
            person INTEGER REFERENCES workers,
            key TEXT UNIQUE,
            name TEXT NOT NULL,
            participant TEXT NOT NULL, study TEXT NOT NULL, submission TEXT NOT NULL,
            done INTEGER NOT NULL DEFAULT 0,
            owed INTEGER NOT NULL DEFAULT 0,
            price INTEGER NOT NULL DEFAULT 0,
            quiz_failures INTEGER NOT NULL DEFAULT 0,
            quiz_passed INTEGER NOT NULL DEFAULT 0,
            finished INTEGER NOT NULL DEFAULT 0,
            withdrawn INTEGER NOT NULL DEFAULT 0,
            last_seen REAL NOT NULL
        )""",
        "CREATE INDEX workers_owed ON workers (last_seen) WHERE owed > 0",
        # `serial` numbers the submitted tasks in order. One that was skipped expires at 0.
        """CREATE TABLE tasks (
            id INTEGER PRIMARY KEY,
            token TEXT NOT NULL UNIQUE,
            worker_id INTEGER NOT NULL REFERENCES workers,
            kind TEXT NOT NULL,
            classes TEXT NOT NULL,
            price INTEGER NOT NULL,
            leased REAL NOT NULL,
            expires REAL NOT NULL,
            submitted REAL,
            serial INTEGER
        )""",
        "CREATE INDEX tasks_by_serial ON tasks (serial, expires)",
        """CREATE TABLE showings (
            task_id INTEGER NOT NULL REFERENCES tasks,
            place INTEGER NOT NULL,
            person INTEGER NOT NULL REFERENCES workers,
            image_id INTEGER NOT NULL REFERENCES images,
            is_check INTEGER NOT NULL,
            suggested TEXT NOT NULL,
            planted TEXT NOT NULL,
            answer TEXT,
            PRIMARY KEY (task_id, place),
            UNIQUE (person, image_id)
        )""",
        """CREATE TABLE comments (
            id INTEGER PRIMARY KEY,
            worker_id INTEGER NOT NULL REFERENCES workers,
            image_id INTEGER REFERENCES images,
            kind TEXT NOT NULL,
            text TEXT NOT NULL
        )""",
    ),
    (
        "ALTER TABLE classes ADD COLUMN measure TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE classes ADD COLUMN target REAL NOT NULL DEFAULT 0",
    ),
    (
        # Whether only promising images get windows, however few there are.
        "ALTER TABLE project ADD COLUMN selective INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE fingerprints DROP COLUMN whole",
        "ALTER TABLE fingerprints ADD COLUMN original_id INTEGER NOT NULL DEFAULT 0",
        "UPDATE fingerprints SET original_id = image_id",
        "CREATE INDEX fingerprints_by_original ON fingerprints (original_id)",
        # Images that have lost a file to another, so that counting need not look at all the rest.
        "CREATE TABLE overwritten (image_id INTEGER PRIMARY KEY REFERENCES images)",
        "INSERT INTO overwritten SELECT id FROM images WHERE id NOT IN (SELECT image_id FROM files)",
    ),
    (
        # A link belongs to one search, but any number may find it.
        """CREATE TABLE finds (
            search_id INTEGER NOT NULL REFERENCES searches,
            link_id INTEGER NOT NULL REFERENCES links,
            PRIMARY KEY (search_id, link_id)
        ) WITHOUT ROWID""",
        # A person sees an image once for the detector, where `synset` is 0, and once for each synset of `collect`.
        "ALTER TABLE showings RENAME TO old_showings",
        """CREATE TABLE showings (
            task_id INTEGER NOT NULL REFERENCES tasks,
            place INTEGER NOT NULL,
            person INTEGER NOT NULL REFERENCES workers,
            image_id INTEGER NOT NULL REFERENCES images,
            is_check INTEGER NOT NULL,
            suggested TEXT NOT NULL,
            planted TEXT NOT NULL,
            answer TEXT,
            synset INTEGER NOT NULL,
            PRIMARY KEY (task_id, place),
            UNIQUE (synset, person, image_id)
        )""",
        "INSERT INTO showings SELECT *, 0 FROM old_showings",
        "DROP TABLE old_showings",
        "ALTER TABLE comments ADD COLUMN task_id INTEGER REFERENCES tasks",
        "CREATE TABLE quizzes (person INTEGER REFERENCES workers, synset INTEGER, PRIMARY KEY (person, synset))",
    ),
    (
        "CREATE TABLE validation (image_id INTEGER PRIMARY KEY REFERENCES images)",
        "CREATE TABLE exports (id INTEGER PRIMARY KEY, record TEXT NOT NULL)",
        # Where Label Studio has an image, by a hash, since the address may be signed.
        "CREATE TABLE addresses (key TEXT PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images)",
    ),
]
