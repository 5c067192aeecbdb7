\set wanted :first_key + random(0, :records - 1)
-- gset fails unless there is exactly one row.
SELECT * FROM {table} WHERE key = :wanted \gset
\if :key != :wanted
DO 'BEGIN RAISE ''a read returned the wrong key''; END';
\endif
