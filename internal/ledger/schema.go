package ledger

// migrations[n] takes the schema from version n to n+1. Released ones never
// change: a later release appends its own, here and in the package postgres.
var migrations = []string{`
-- Who called what, on which account. Totals are kept for each lane.
CREATE TABLE lanes (
	id INTEGER PRIMARY KEY,
	agent TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL, route_group TEXT NOT NULL,
	key_id TEXT NOT NULL, key_name TEXT NOT NULL, account TEXT NOT NULL,
	caller_key_id TEXT NOT NULL, caller_key_name TEXT NOT NULL, kind TEXT NOT NULL,
	UNIQUE (agent, provider, model, route_group, key_id, key_name, account, caller_key_id, caller_key_name, kind)
);
-- How a call went, as JSON, under its hash. Most calls repeat an earlier story.
CREATE TABLE stories (id INTEGER PRIMARY KEY, story TEXT NOT NULL);
-- id >> 20 is the time in Unix milliseconds. A null cost means no known price.
CREATE TABLE calls (
	id INTEGER PRIMARY KEY, lane INTEGER NOT NULL, story INTEGER NOT NULL, session INTEGER, outcome INTEGER NOT NULL,
	input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
	reasoning INTEGER NOT NULL, cost REAL, ms INTEGER NOT NULL, ttft_ms INTEGER NOT NULL, try_ms
);
-- The local days on which calls were made. They never overlap.
CREATE TABLE days (start INTEGER PRIMARY KEY, end INTEGER NOT NULL);
-- Sums over span milliseconds from start, or over one of days if span is 0.
CREATE TABLE totals (
	span INTEGER, start INTEGER, lane INTEGER,
	calls, errors, retried, unpriced, input, output, cache_read, cache_write, reasoning, cost,
	timed, ttft_ms, timed_output, timed_ms,
	PRIMARY KEY (span, start, lane)
) WITHOUT ROWID;
CREATE TABLE sessions (
	id INTEGER PRIMARY KEY, agent TEXT NOT NULL, name TEXT NOT NULL, folder TEXT NOT NULL, models TEXT NOT NULL,
	first INTEGER NOT NULL, last INTEGER NOT NULL, turns INTEGER NOT NULL,
	calls, errors, retried, unpriced, input, output, cache_read, cache_write, reasoning, cost,
	timed, ttft_ms, timed_output, timed_ms
);
CREATE INDEX sessions_by_last ON sessions (last);
CREATE INDEX sessions_by_name ON sessions (name);
CREATE TABLE bindings (key BLOB PRIMARY KEY, at INTEGER NOT NULL, data BLOB NOT NULL) WITHOUT ROWID;
`, `
-- A call's figures are those of the try that answered. failed_tries lists, as JSON,
-- the other tries that were billed. In marks, 1 is an estimate and 2 a new turn.
ALTER TABLE calls ADD COLUMN marks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN failed_tries TEXT;
ALTER TABLE totals ADD COLUMN estimated DEFAULT 0;
ALTER TABLE sessions ADD COLUMN estimated DEFAULT 0;
-- A session's sums for each of days and each lane.
CREATE TABLE session_days (
	session INTEGER, start INTEGER, lane INTEGER, turns,
	calls, errors, retried, unpriced, input, output, cache_read, cache_write, reasoning, cost,
	timed, ttft_ms, timed_output, timed_ms, estimated,
	PRIMARY KEY (session, start, lane)
) WITHOUT ROWID;
INSERT INTO session_days
	SELECT session, start, lane, 0, count(*), sum(outcome = 2), sum(outcome = 1), sum(cost IS NULL),
		sum(input), sum(output), sum(cache_read), sum(cache_write), sum(reasoning), total(cost),
		sum(timed), sum(timed * ttft_ms), sum(timed * output), sum(timed * max(ms - ttft_ms, 0)), 0
	FROM days CROSS JOIN (SELECT *, ttft_ms > 0 AND outcome < 2 AS timed FROM calls)
	WHERE id >= start << 20 AND id < end << 20 AND session IS NOT NULL
	GROUP BY session, start, lane;
-- Version 1 did not keep when a turn began, so a session's turns go to its first day.
UPDATE session_days SET turns = (SELECT turns FROM sessions WHERE id = session)
	WHERE (start, lane) = (SELECT start, lane FROM session_days AS own WHERE own.session = session_days.session ORDER BY start, lane LIMIT 1);
`, `
-- The prompt's tokens, as "system,history,results,images,counted". Those of its tools are in the story.
ALTER TABLE calls ADD COLUMN context TEXT;
-- The calls that missed the vendor's prompt cache, and what that added to their cost.
CREATE TABLE misses (id INTEGER PRIMARY KEY, cause TEXT NOT NULL, tokens INTEGER NOT NULL, extra_cost REAL);
-- Their sums for each of days, each lane and each cause.
CREATE TABLE miss_days (
	start INTEGER, lane INTEGER, cause TEXT,
	calls INTEGER NOT NULL, tokens INTEGER NOT NULL, extra_cost REAL NOT NULL, unpriced INTEGER NOT NULL,
	PRIMARY KEY (start, lane, cause)
) WITHOUT ROWID;
`}
