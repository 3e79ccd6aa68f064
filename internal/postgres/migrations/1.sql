-- What tells whether MAGPIE_SECRET is the one that the documents were encrypted with.
CREATE TABLE secret (salt bytea NOT NULL, sample bytea NOT NULL);

-- The team's documents, encrypted. Each write gives a new, random stamp.
CREATE TABLE documents (name text PRIMARY KEY, stamp bigint NOT NULL, body bytea NOT NULL);

-- Waits until no other transaction works on the named thing.
CREATE FUNCTION take_turn(name text) RETURNS void LANGUAGE sql
AS $$ SELECT pg_advisory_xact_lock(hashtextextended('magpie ' || name, 0)) $$;

-- The gateways and commands that have held anything, and the last batch that each sent.
CREATE TABLE processes (id bigint PRIMARY KEY, seen timestamptz NOT NULL, batch bigint NOT NULL);

-- Fails with MG001 for a batch that has been applied already. Batches go one at a
-- time, so two of them cannot deadlock.
CREATE FUNCTION begin_batch(process bigint, number bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM take_turn('batch');
	INSERT INTO processes VALUES (process, clock_timestamp(), number)
	ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, batch = number WHERE processes.batch < number;
	IF NOT FOUND THEN
		RAISE 'the batch was applied before' USING ERRCODE = 'MG001';
	END IF;
END $$;

-- What processes hold: locks, places in a seat's line, and reservations of a key's
-- budget. Only reservations use the last four columns.
CREATE TABLE holds (
	process bigint, id bigint, name text NOT NULL,
	ticket bigint GENERATED ALWAYS AS IDENTITY, since timestamptz NOT NULL DEFAULT clock_timestamp(),
	model text, at bigint, tokens bigint, cost float8,
	PRIMARY KEY (process, id)
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);
CREATE INDEX holds_by_name ON holds (name, ticket);

-- What a gateway key has spent on some models, in requests begun at or after a
-- moment in Unix milliseconds.
CREATE TABLE counters (
	key text, models text, since bigint,
	input bigint NOT NULL, output bigint NOT NULL, cache_read bigint NOT NULL, cache_write bigint NOT NULL,
	estimated bigint NOT NULL, unpriced bigint NOT NULL, cost float8 NOT NULL,
	PRIMARY KEY (key, models, since)
) WITH (fillfactor = 20);

-- Whether a limit's models, which are '', 'provider/model' or 'provider/*', take in a model.
CREATE FUNCTION covers(models text, model text) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT models = '' OR models = model OR (right(models, 2) = '/*' AND starts_with(model, left(models, -1))) $$;

-- The moments at which a seat's requests were sent, or may be, numbered without gaps.
CREATE TABLE sends (name text NOT NULL, number bigint NOT NULL, at timestamptz NOT NULL);
CREATE INDEX sends_by_name ON sends (name, number);

-- Joins a seat's line, or looks at it again. ahead is how many requests are before
-- this one. Once fewer than at_once are, it gets the first moment to send that keeps
-- any minute within per_minute, and that is booked unless the wait is too long.
-- An at_once or per_minute of 0 sets no limit.
CREATE FUNCTION ask_seat(
	asker bigint, hold bigint, line text, at_once bigint, rate text, per_minute bigint, longest_wait interval,
	OUT ahead bigint, OUT send_at timestamptz, OUT wait interval
) LANGUAGE plpgsql AS $$
DECLARE
	latest sends;
	moment timestamptz;
BEGIN
	ahead := 0;
	IF at_once > 0 THEN
		PERFORM take_turn(line);
		INSERT INTO holds (process, id, name) VALUES (asker, hold, line) ON CONFLICT DO NOTHING;
		SELECT count(*) INTO ahead FROM holds
		WHERE name = line AND ticket < (SELECT ticket FROM holds WHERE process = asker AND id = hold);
		IF ahead >= at_once THEN
			RETURN;
		END IF;
	END IF;
	IF per_minute > 0 THEN
		PERFORM take_turn(rate);
		moment := clock_timestamp();
		SELECT * INTO latest FROM sends WHERE name = rate ORDER BY number DESC LIMIT 1;
		send_at := greatest(moment, latest.at,
			(SELECT at + interval '1 minute' FROM sends WHERE name = rate AND number = latest.number - per_minute + 1));
		wait := send_at - moment;
		IF wait <= longest_wait THEN
			INSERT INTO sends VALUES (rate, coalesce(latest.number, 0) + 1, send_at);
		END IF;
	END IF;
END $$;

-- Gives back a moment that was booked and not used.
CREATE FUNCTION cancel_send(rate text, send_at timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	freed bigint;
BEGIN
	PERFORM take_turn(rate);
	SELECT max(number) INTO freed FROM sends WHERE name = rate AND at = send_at;
	DELETE FROM sends WHERE name = rate AND number = freed;
	UPDATE sends SET number = number - 1 WHERE name = rate AND number > freed;
END $$;

-- What replicas tell each other, such as a seat's rest: the latest note on each subject.
CREATE TABLE notes (subject text PRIMARY KEY, at timestamptz NOT NULL, until timestamptz NOT NULL, body text NOT NULL);
CREATE INDEX notes_by_end ON notes (until);

-- The ledger. Its tables are those of the SQLite file, which the package ledger
-- describes. Writers lock the one row of ledger_state; an import raises its generation.
CREATE TABLE ledger_state (generation bigint NOT NULL);
INSERT INTO ledger_state VALUES (1);

CREATE TABLE lanes (
	id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
	agent text NOT NULL, provider text NOT NULL, model text NOT NULL, route_group text NOT NULL,
	key_id text NOT NULL, key_name text NOT NULL, account text NOT NULL,
	caller_key_id text NOT NULL, caller_key_name text NOT NULL, kind text NOT NULL,
	UNIQUE (agent, provider, model, route_group, key_id, key_name, account, caller_key_id, caller_key_name, kind)
);
CREATE TABLE stories (id bigint PRIMARY KEY, story text NOT NULL);
CREATE TABLE calls (
	id bigint PRIMARY KEY, lane bigint NOT NULL, story bigint NOT NULL, session bigint, outcome bigint NOT NULL,
	input bigint NOT NULL, output bigint NOT NULL, cache_read bigint NOT NULL, cache_write bigint NOT NULL,
	reasoning bigint NOT NULL, cost float8, ms bigint NOT NULL, ttft_ms bigint NOT NULL, try_ms text,
	marks bigint NOT NULL, failed_tries text, context text
);
CREATE TABLE days (start bigint PRIMARY KEY, "end" bigint NOT NULL);

-- Only a pattern for the tables that follow.
CREATE TABLE sums (
	calls bigint NOT NULL, errors bigint NOT NULL, retried bigint NOT NULL, unpriced bigint NOT NULL,
	input bigint NOT NULL, output bigint NOT NULL, cache_read bigint NOT NULL, cache_write bigint NOT NULL,
	reasoning bigint NOT NULL, cost float8 NOT NULL, timed bigint NOT NULL, ttft_ms bigint NOT NULL,
	timed_output bigint NOT NULL, timed_ms bigint NOT NULL, estimated bigint NOT NULL
);
CREATE TABLE totals (span bigint, start bigint, lane bigint, LIKE sums, PRIMARY KEY (span, start, lane)) WITH (fillfactor = 70);
CREATE TABLE sessions (
	id bigint PRIMARY KEY, agent text NOT NULL, name text NOT NULL, folder text NOT NULL, models text NOT NULL,
	first bigint NOT NULL, last bigint NOT NULL, turns bigint NOT NULL, LIKE sums
);
CREATE INDEX sessions_by_last ON sessions (last);
CREATE INDEX sessions_by_name ON sessions (name);
CREATE TABLE session_days (session bigint, start bigint, lane bigint, turns bigint NOT NULL, LIKE sums, PRIMARY KEY (session, start, lane));
DROP TABLE sums;
CREATE TABLE bindings (key bytea PRIMARY KEY, at bigint NOT NULL, data bytea NOT NULL);
CREATE TABLE misses (id bigint PRIMARY KEY, cause text NOT NULL, tokens bigint NOT NULL, extra_cost float8);
CREATE TABLE miss_days (
	start bigint, lane bigint, cause text,
	calls bigint NOT NULL, tokens bigint NOT NULL, extra_cost float8 NOT NULL, unpriced bigint NOT NULL,
	PRIMARY KEY (start, lane, cause)
);
